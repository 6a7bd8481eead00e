// The part of step 9 that concerns the run and the environment: their paths, and the blobs that they name.
// A field that an environment's kind does not have is undefined here.

import { checkPath } from "../git/paths.mjs";
import { ruleOf } from "../sides/rules.mjs";

// [S16], [EN3], and the rule of the run's profile.
export function checkRunAndEnvironment({ run, environment }) {
  const rule = ruleOf(run);
  const checkFolder = (text, what) => {
    if (text !== "") checkPath(text, what);
  };
  for (const text of [run.directory, ...rule.foldersOfRun(run)]) checkFolder(text, "a folder of the run");
  for (const text of rule.pathsOfRun(run)) checkPath(text, "a path of the run");
  for (const project of environment.projects ?? []) checkFolder(project.path, "a project's folder");
  checkFolder(environment.project ?? "", "the project's folder");
  if (environment.runtime) checkPath(environment.runtime.python, "the runtime's interpreter");
}

// Each blob that an environment names, as {sha256, kind: "pack" or "wheel", mustBePresent}. A thin exhibit may leave
// out all but the build trees. [S17], [S18], [Y3], [Z3], [EN3]
export function referencedBlobs(environment) {
  const { runtime, crates, dependencies, layers = [], builds = new Map() } = environment;
  const { wheels = [], buggy_wheels = [], build_wheels = [] } = environment;
  const blobs = [];
  for (const reference of [runtime, crates, dependencies, ...layers]) {
    if (reference) blobs.push({ sha256: reference.pack, kind: "pack", mustBePresent: false });
  }
  for (const reference of builds.values()) blobs.push({ sha256: reference.pack, kind: "pack", mustBePresent: true });
  for (const { sha256 } of [...wheels, ...buggy_wheels, ...build_wheels]) {
    blobs.push({ sha256, kind: "wheel", mustBePresent: false });
  }
  return blobs;
}

// The wheels that are installed for one side of a Python environment. [Y3]
export function wheelsOf(environment, side) {
  if (side === "buggy" && environment.buggy_wheels) return environment.buggy_wheels;
  return environment.wheels;
}
