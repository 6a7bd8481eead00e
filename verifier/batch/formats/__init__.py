"""The formats that a manifest comes in: a reader for each kind of file, and the columns of each benchmark."""
