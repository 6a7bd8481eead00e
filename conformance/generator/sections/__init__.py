"""One module for each part of the specification. Each has a `LEVEL` and `cases()`, and is found by being here."""
