"""Bubblewrap, Docker and no sandbox at all, behind one interface."""
