"""The lock files of npm, pnpm and Yarn, each read into the same graph of packages."""
