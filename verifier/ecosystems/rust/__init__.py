"""Rust: `cargo test`, with crates that are checked against Cargo.lock."""
