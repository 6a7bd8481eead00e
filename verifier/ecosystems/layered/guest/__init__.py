"""Code that runs inside the sandbox, on the CPython of the base, with the standard library alone."""
