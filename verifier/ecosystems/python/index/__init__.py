"""The user's package indexes: their settings, a client for them, and the check of an exhibit's wheels."""
