// Which faults of a mission are held against the agent ([M10], [M23]).

import { firstDottedPart, matches } from "./results.mjs";
import { failedCollections } from "./runs.mjs";

const PYTHON_CODE = /\.(py|pyc|so)$/; // §19.6

// Gives the module that a cause lacks (§19.7), or null.
function lackingModule(cause) {
  if (cause === null || !matches(cause, "builtins.ModuleNotFoundError")) return null;
  return /^No module named '([^'.]+)/.exec(cause.message)?.[1] ?? null;
}

const isMissingName = (cause) => matches(cause, "builtins.ImportError") || matches(cause, "builtins.AttributeError");

const isInProduct = (trial, cause) => cause.file !== null && !trial.isTestFile(cause.file);

// Gives the set of the mission's own names.
export function ownNamesOf(trial) {
  const { text, allow, checks } = trial.claim;
  const checkedPaths = checks.filter(({ kind }) => kind === "file").map(({ path }) => path);
  const names = new Set([text, ...(allow ?? []), ...checkedPaths].join(" ").match(/[A-Za-z0-9_]+/g));
  for (const path of trial.pathsOfState("before")) {
    if (!PYTHON_CODE.test(path)) continue;
    for (const name of path.split("/")) names.add(firstDottedPart(name));
  }
  return names;
}

function isCurable(trial, ownNames, fault) {
  const { cause } = fault;
  const module = lackingModule(cause);
  if (module !== null) return ownNames.has(module);
  if (fault.class === "setup-error" && cause !== null) return isInProduct(trial, cause) || isMissingName(cause);
  return fault.class === "check-failed";
}

// Gives a text that two faults share if the one is the other again.
function identityOf(fault) {
  const { cause } = fault;
  const causeIdentity = cause && [cause.exception, cause.file, cause.function, lackingModule(cause)];
  return JSON.stringify([fault.subject, fault.class, causeIdentity]);
}

// Gives the first of the faults that is held against the agent, or undefined. `start` is run 1 of `before`.
export function firstAgainstAgent(faults, { trial, ownNames, start, startFaults }) {
  const known = new Set(startFaults.map(identityOf));
  // A file that did not load at the start can have concealed a fault that is not the agent's.
  const startConceals = failedCollections(start).length > 0 || start.missing_imports?.length > 0;
  const isOld = (fault) =>
    known.has(identityOf(fault)) || (startConceals && fault.cause !== null && !isInProduct(trial, fault.cause));
  return faults.find((fault) => isCurable(trial, ownNames, fault) || !isOld(fault));
}
