"""What the languages have in common in the author's half. Verifying imports none of it."""
