// Step 12 for a flip: the claim's checks, its test files and its sides (§6.1, §6.2, §20.1).

import { demand } from "../stop.mjs";
import { assembleSides, checkConfig, checkPaths } from "./assembly.mjs";
import { moduleOf } from "./test_ids.mjs";

function checkWaivers(waivers, states) {
  const isAscending = waivers.every((waiver, index) => index === 0 || waivers[index - 1] < waiver);
  demand(isAscending, "bad-statement", "the waivers are not listed in ascending order"); // [H2]
  demand(waivers.length === 0 || states.has("fixed"), "bad-statement", "a claim with no fix has a waiver"); // [H3]
}

// `states` has the files of each state, by its name.
export function deriveFlipSides({ claim, run }, rule, states, pack) {
  const giverName = states.has("fixed") ? "fixed" : "buggy";
  const names = new Set(["buggy", giverName]);
  const hasRightStates = states.has("buggy") && states.size === names.size;
  demand(hasRightStates, "bad-statement", "a flip's states are buggy alone, or buggy and fixed"); // [F1]
  demand(new Set(claim.tests).size === claim.tests.length, "bad-statement", "a test is named twice"); // [F2]
  checkWaivers(claim.waivers ?? [], states);

  const namedModules = checkPaths(claim.tests.map(moduleOf), "the file of a named test"); // [F3]
  const added = checkPaths(claim.added_test_files, "an added test file");
  const removed = checkPaths(claim.removed_test_files, "a removed test file");
  const giver = states.get(giverName);
  const config = checkConfig(run, rule, giver);

  const tested = new Map(Array.from(names, (name) => [name, states.get(name)]));
  const paths = new Set([...states.get("buggy").keys(), ...giver.keys()]);
  const testFiles = rule.findTestFiles({ paths, named: namedModules, added, removed, run, config });
  const assembled = assembleSides({ run, rule, config, giver, tested, pack }, testFiles);
  return { assembled, written: assembled, giver: giverName, namedModules, violations: [] };
}
