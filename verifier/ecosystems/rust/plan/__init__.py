"""The author's half for Rust: finding tests, fetching crates and choosing features."""
