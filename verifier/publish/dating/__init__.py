"""Having exhibits and collections dated by a time-stamping authority (spec §28)."""
