"""Read a change to Python code for what a reader should look at. Nothing here runs the code."""
