"""The rules for Maven, and for any command that writes JUnit XML (spec §27)."""
