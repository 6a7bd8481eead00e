"""The typed form of a statement and of its records."""
