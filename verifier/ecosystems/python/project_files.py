"""The files that make a folder a Python project."""

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
