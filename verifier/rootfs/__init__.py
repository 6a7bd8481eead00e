"""Capture programs of this machine, with their libraries and data, into a root file system for the sandbox."""
