"""Turn the chosen requirements into one set of wheels, honouring the project's pins and package origins."""
