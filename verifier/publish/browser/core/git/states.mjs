// Step 11: proving the commits of the source, and expanding its states (§5.1, §5.3, §5.5).

import { demand } from "../stop.mjs";
import { parentsOfCommit, treeOfCommit } from "./objects.mjs";
import { foldersAbove, pathOfText, textOfPath } from "./paths.mjs";
import { expandTree } from "./trees.mjs";

const MOST_STATES = 3;

function checkWithheld(states, listedPaths) {
  const coveringPaths = new Set();
  for (const { withheld } of states.values()) {
    for (const path of withheld.keys()) {
      for (const each of [path, ...foldersAbove(path)]) if (listedPaths.has(each)) coveringPaths.add(each);
      const isElsewhere = Array.from(states.values()).some(({ files }) => files.has(path));
      demand(!isElsewhere, "bad-statement", `"${textOfPath(path)}" is withheld in only some states`); // [T10]
    }
  }
  for (const path of listedPaths) {
    demand(coveringPaths.has(path), "bad-statement", `nothing is withheld at "${textOfPath(path)}"`); // [T9]
  }
}

// Gives each state by its name: its expanded tree, with `tree`, `commit` and `parents`. Step 9 has checked the paths.
export async function readStates(source, pack) {
  demand(source.states.size <= MOST_STATES, "bad-statement", "the source has more states than any claim");
  for (const [name, { tree, commit }] of source.states) {
    const isProven = commit === null || treeOfCommit(pack, commit) === tree;
    demand(isProven, "commit-mismatch", `the commit of the state "${name}" has another tree`); // [O4]
  }

  const submodules = new Set(source.submodules.map(pathOfText));
  const withheld = new Set(source.withheld.map(pathOfText));
  const states = new Map();
  for (const [name, { tree, commit }] of source.states) {
    const parents = commit === null ? [] : parentsOfCommit(pack, commit);
    states.set(name, { ...(await expandTree(pack, tree, { submodules, withheld })), tree, commit, parents });
  }
  checkWithheld(states, withheld);
  return states;
}

// Says what the first state's commit is to the second's: "parent", "child" or "neither". Null unless both have one.
export function ancestryOf(first, second) {
  if (!first?.commit || !second?.commit) return null;
  if (second.parents.includes(first.commit)) return "parent";
  return first.parents.includes(second.commit) ? "child" : "neither";
}
