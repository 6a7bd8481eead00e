"""Check an exhibit, replay it, and cosign it as a witness."""
