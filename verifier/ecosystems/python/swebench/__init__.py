"""The Python parts of a SWE-bench instance: its image, and the script that grades a patch in it."""
