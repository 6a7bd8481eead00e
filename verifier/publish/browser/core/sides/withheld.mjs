// The rules for withheld files that belong to step 12 (§5.5).

import { sameEntry } from "../git/files.mjs";
import { nameOf, parentOf, textOfPath } from "../git/paths.mjs";
import { demand } from "../stop.mjs";
import { foldersOf } from "./places.mjs";

const RULES_WITHOUT_WITHHOLDING = ["flip/1", "mission/1"];

// `modules` is the Set of the named modules.
export function checkWithheldFiles(claim, rule, states, modules) {
  const withheldByState = Array.from(states.values(), (state) => state.withheld);
  const moduleFolders = foldersOf(modules).add("");

  for (const withheld of withheldByState) {
    for (const [path, entry] of withheld) {
      const isAllowed = !RULES_WITHOUT_WITHHOLDING.includes(claim.rules);
      demand(isAllowed, "bad-statement", `the rules ${claim.rules} allow no withheld file`); // [T11]

      const text = textOfPath(path);
      const isSameEverywhere = withheldByState.every((other) => sameEntry(other.get(path), entry));
      const isHiddenChange = rule.isCodeFile(path) && !isSameEverywhere;
      demand(!isHiddenChange, "bad-statement", `the withheld code file "${text}" differs between the states`); // [T12]

      const isLoadedWithTests = rule.loadedWithTests.includes(nameOf(path)) && moduleFolders.has(parentOf(path));
      const isNeeded = modules.has(path) || isLoadedWithTests;
      demand(!isNeeded, "bad-statement", `the tests need the withheld file "${text}"`); // [T13]
    }
  }
}
