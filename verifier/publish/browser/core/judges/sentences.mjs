// Wording that the judges share. A sentence quotes ids and paths from the exhibit, so it is a stranger's text ([N7]).

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// Names the first of a list that is not empty, and counts the rest.
export const firstAndRest = (items) => (items.length === 1 ? items[0] : `${items[0]} and ${items.length - 1} more`);
