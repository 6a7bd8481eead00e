"""The author's half of Go. Verifying imports none of it."""
