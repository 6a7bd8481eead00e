"""Find an interpreter on this machine and capture it as a root file system."""
