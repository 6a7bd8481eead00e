"""Run the tests of a claim on each side, and have the claim's rules judge the records."""
