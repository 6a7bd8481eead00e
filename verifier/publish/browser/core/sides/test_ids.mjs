// The parts of a test's id (§6.1).

// The text of the path of a test's file: its id up to the first "::", or all of it.
export const moduleOf = (id) => id.split("::", 1)[0];
