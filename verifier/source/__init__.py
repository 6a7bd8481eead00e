"""Read code from git, folders and sdists, and compare and patch trees. None of that code is run here."""
