"""All that depends on a language or a test runner, behind interfaces that the other packages use."""
