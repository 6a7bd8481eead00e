"""One model and one judge for each kind of claim."""
