"""The rules `flip/2`: a change to the code cures the named tests, and breaks none beside them."""
