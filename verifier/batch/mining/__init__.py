"""Choose commits from the history of repositories by a stated rule, and write them as a manifest."""
