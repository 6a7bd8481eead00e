// The rules for withheld files that belong to step 12 (§5.5).

import { sameEntry } from "../git/files.mjs";
import { nameOf, parentOf, pathOfText, textOfPath } from "../git/paths.mjs";
import { demand } from "../stop.mjs";
import { OWN_CONFIG_NAMES } from "./kinds/python.mjs";
import { foldersOf } from "./places.mjs";
import { moduleOf } from "./test_ids.mjs";

const RULES_WITHOUT_WITHHOLDING = ["flip/1", "mission/1"];
const LOADED_WITH_TESTS = ["conftest.py", "__init__.py", ...OWN_CONFIG_NAMES];

// The files of the tests that a claim names, and of the selectors in its checks.
function testModulesOf(claim) {
  const selectors = (claim.checks ?? []).flatMap((check) => check.tests ?? []);
  const modules = [...claim.tests, ...selectors].map((id) => pathOfText(moduleOf(id)));
  return new Set(modules.filter((module) => module !== null));
}

export function checkWithheldFiles(claim, rule, states) {
  const withheldByState = Array.from(states.values(), (state) => state.withheld);
  const modules = testModulesOf(claim);
  const moduleFolders = foldersOf(modules);
  if (modules.size > 0) moduleFolders.add("");

  for (const withheld of withheldByState) {
    for (const [path, entry] of withheld) {
      const isAllowed = !RULES_WITHOUT_WITHHOLDING.includes(claim.rules);
      demand(isAllowed, "bad-statement", `the rules ${claim.rules} allow no withheld file`); // [T11]

      const text = textOfPath(path);
      const isSameEverywhere = withheldByState.every((other) => sameEntry(other.get(path), entry));
      const isHiddenChange = rule.isCodeFile(path) && !isSameEverywhere;
      demand(!isHiddenChange, "bad-statement", `the withheld code file "${text}" differs between the states`); // [T12]

      const isLoadedWithTests = LOADED_WITH_TESTS.includes(nameOf(path)) && moduleFolders.has(parentOf(path));
      const isNeeded = modules.has(path) || isLoadedWithTests;
      demand(!isNeeded, "bad-statement", `the tests need the withheld file "${text}"`); // [T13]
    }
  }
}
