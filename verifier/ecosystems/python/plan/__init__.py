"""Plan a Python environment for some tests, from what the project declares. Only an author runs this.

`planner` is the place to start. It makes one plan after another, and uses these folders in turn:

- `projects` finds the repository's own projects, and builds them.
- `declared` reads requirements, locks and tools' settings from files.
- `selection` chooses the declared requirements that the tests need.
- `versions` applies pins and package origins, and drops what conflicts.
- `resolve` runs uv, and fetches or builds the wheels.
"""
