"""The Python ecosystem: CPython, wheels, project builds and pytest."""
