"""Compilers and their package managers that more than one ecosystem can use. So far these are Rust and cargo."""
