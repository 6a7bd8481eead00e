"""The repository's own projects: which are under test, how they are built, and where they are imported from."""
