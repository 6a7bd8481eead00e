"""The runners that start Python tests and report their results."""
