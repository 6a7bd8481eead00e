"""Writes the vectors from the specification. It shares no code with the verifier, so that each checks the other."""
