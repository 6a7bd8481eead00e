"""What every other package may use: the cache, the home folder, files, errors, progress and wording."""
