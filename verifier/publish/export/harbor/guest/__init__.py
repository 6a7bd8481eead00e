"""What runs while a solver's image is being built."""
