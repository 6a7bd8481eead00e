"""Lay out a state, run it in a sandbox and collect its record."""
