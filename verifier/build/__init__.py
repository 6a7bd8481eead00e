"""Build projects in the sandbox, for packing and for independent replay."""
