"""The rules for JavaScript and TypeScript (spec §24)."""
