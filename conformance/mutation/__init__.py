"""Shows that the vectors need every check of the Python verifier: `python -m conformance.mutation`."""
