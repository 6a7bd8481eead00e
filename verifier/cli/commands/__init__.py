"""One thin module per command: it reads options, calls one job, and presents the result."""
