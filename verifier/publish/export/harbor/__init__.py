"""A collection as Harbor tasks. `tasks.py` writes them, and each other module makes one part of a task."""
