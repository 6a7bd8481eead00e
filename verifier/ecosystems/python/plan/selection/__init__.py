"""Choose which of the declared requirements the tests need."""
