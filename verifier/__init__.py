"""The toolkit behind `exf`. Its interface is the command line; nothing here is a public Python API."""
