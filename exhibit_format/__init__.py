"""The exhibit format."""
