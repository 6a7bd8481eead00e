"""The author's side: from a fix to a signed exhibit."""
