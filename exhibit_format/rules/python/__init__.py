"""The frozen rules about Python trees: which files are tests, and what a build tree may hold."""
