"""Give agents a brief, and grade what they leave on disk."""
