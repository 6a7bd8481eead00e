"""The rules for Rust: its kind of run, which files are tests, and which parts of a product file are (spec §26)."""
