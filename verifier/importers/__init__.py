"""Read the files of other tools, and prove their claims again."""
