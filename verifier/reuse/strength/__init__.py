"""How much of a fix its tests hold in place: mutants of the fix, and which of them the tests notice."""
