"""The author's half for Maven and for commands. Verifying imports none of it."""
