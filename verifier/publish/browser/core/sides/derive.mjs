// Step 12 of §9: derives the test files and the sides.

import { deriveFlipSides } from "./flip.mjs";
import { deriveMissionSides } from "./mission.mjs";
import { ruleOf } from "./rules.mjs";
import { checkWithheldFiles } from "./withheld.mjs";

const DERIVATIONS = new Map([
  ["flip/1", deriveFlipSides],
  ["flip/2", deriveFlipSides],
  ["mission/1", deriveMissionSides],
  ["mission/2", deriveMissionSides],
]);

// Takes the expanded states by name, and the source pack, to which it adds the files that only a side has. Gives:
//
//   sides, changed            each side's {files, id} by name, with the earlier first, and the Set of changed paths
//   written, writtenChanged   the same for the written sides of mission/2 (§21.2); under other rules, the sides again
//   giver                     the name of the state that has the tests
//   namedModules              a Set of paths
//   config                    the path of the configuration that the runner is given, or null
//   violations                the list of paths that a mission's agent changed without leave (§16.2)
//   isTestFile(path), isCodeFile(path), isConfigName(name)
export function deriveSides(predicate, { states, pack }) {
  const rule = ruleOf(predicate.run);
  const filesByState = new Map(Array.from(states, ([name, state]) => [name, state.files]));
  const derive = DERIVATIONS.get(predicate.claim.rules);
  const { assembled, written, giver, namedModules, violations } = derive(predicate, rule, filesByState, pack);
  checkWithheldFiles(predicate.claim, rule, states, namedModules);
  return {
    ...assembled,
    written: written.sides,
    writtenChanged: written.changed,
    giver,
    namedModules,
    violations,
    isCodeFile: rule.isCodeFile,
    isConfigName: (name) => rule.isConfigName(name, predicate.run),
  };
}
