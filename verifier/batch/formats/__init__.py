"""The formats in which benchmarks are published. Each module turns one into rows with SWE-bench's columns."""
