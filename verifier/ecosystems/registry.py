"""Find the ecosystem and the runner for an exhibit or a project."""
