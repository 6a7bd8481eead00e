"""Review a change in any language that has a `Syntax`, for the concerns of docs/concerns.md."""
