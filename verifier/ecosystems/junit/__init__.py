"""Java with Maven, and any command that writes JUnit XML."""
