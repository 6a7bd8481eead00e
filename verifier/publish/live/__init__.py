"""The live view: one page that grows while exf works, served on loopback and left behind as a file.

The page has no script. `views` turn reports of progress into HTML, a `feed` keeps it, and the `server` streams it.
"""
