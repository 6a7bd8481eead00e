"""Putting an exhibit to work on other code. Nothing here changes an exhibit's verdict."""
