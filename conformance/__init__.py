"""The conformance suite of the exhibit format. README.md has the protocol."""
