// How the tests met the change, by the traces of all sides together.

// [V2]
export function reach1(trial, traces) {
  const { changedPaths } = trial;
  const extensions = new Set(trial.changedExtensions());
  let reach = "none";
  for (const trace of traces.values()) {
    for (const [path, functions] of trace.called) {
      if (changedPaths.has(path) && functions.length > 0) return "called";
    }
    if (trace.loaded.some((path) => changedPaths.has(path) || extensions.has(path))) reach = "loaded";
  }
  return reach;
}

// Gives the contacts that count by [H10].
export function contactsThatCount(trial, traces) {
  const contacts = Array.from(traces.values()).flatMap((trace) => trace.contacts);
  return contacts.filter(({ path }) => trial.changedPaths.has(path));
}

// [H10]
export function reach2(trial, traces) {
  const ways = new Set(contactsThatCount(trial, traces).map(({ how }) => how));
  return ["called", "loaded", "read"].find((how) => ways.has(how)) ?? "none";
}
