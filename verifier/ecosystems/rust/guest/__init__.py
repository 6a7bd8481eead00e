"""The drivers that build and run Rust tests inside the sandbox, with the standard library only."""
