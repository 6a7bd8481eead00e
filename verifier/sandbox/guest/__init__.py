"""The supervisor, which runs inside the sandbox: standard library only, Python 3.6 and later."""
