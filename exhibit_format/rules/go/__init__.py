"""What the format knows about Go."""
