"""What a repository says it depends on. Everything here reads files; nothing runs them."""
