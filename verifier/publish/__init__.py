"""Give exhibits and collections to other people: reports, exports, mirrors and the browser's verifier."""
