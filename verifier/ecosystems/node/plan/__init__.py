"""The author's half of JavaScript and TypeScript."""
