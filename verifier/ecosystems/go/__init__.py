"""Go: `go test`, with modules as they were published."""
