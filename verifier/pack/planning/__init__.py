"""The steps from declarations and tests to an environment, which `verifier.pack.planner` puts together."""
