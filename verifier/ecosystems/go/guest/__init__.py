"""Code that runs in the sandbox, with only the standard library."""
