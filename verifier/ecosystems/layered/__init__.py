"""What the languages that run in a `layers` environment have in common."""
