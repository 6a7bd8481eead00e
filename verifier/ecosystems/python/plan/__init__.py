"""Plan a Python environment for some tests, from what the project declares. Only an author runs this."""
