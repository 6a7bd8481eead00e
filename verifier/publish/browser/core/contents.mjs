// Level 2 of §9: steps 9 to 15, in their order.

import { listingOf, readPack } from "./blobs.mjs";
import { checkBuildTrees } from "./environments/build_trees.mjs";
import { checkRunAndEnvironment, referencedBlobs } from "./environments/references.mjs";
import { checkPath } from "./git/paths.mjs";
import { ancestryOf, readStates } from "./git/states.mjs";
import { expandTree } from "./git/trees.mjs";
import { checkVerdict } from "./judges/index.mjs";
import { pause } from "./pause.mjs";
import { readRecords } from "./records/index.mjs";
import { deriveSides } from "./sides/derive.mjs";
import { demand } from "./stop.mjs";

// Step 9. Gives the digests of the packs that the later steps read.
function checkReferences(intact, predicate) {
  const { source, evidence, environment } = predicate;
  for (const text of source.submodules) if (text !== "") checkPath(text, "a submodule's path"); // [S16]
  for (const text of source.withheld) checkPath(text, "a withheld path");
  checkRunAndEnvironment(predicate);

  const ownPacks = [source.pack, evidence.pack].map((sha256) => ({ sha256, kind: "pack", mustBePresent: true }));
  const references = [...ownPacks, ...referencedBlobs(environment)];
  for (const { sha256, kind } of references) {
    const format = listingOf(intact, sha256)?.format;
    const isListed = kind === "wheel" ? format === "wheel" : format === "sha1" || format === "sha256";
    demand(isListed, "bad-statement", `the statement does not list ${sha256} as a ${kind}`); // [S17]
  }
  const needed = new Set(references.filter((each) => each.mustBePresent).map((each) => each.sha256));
  for (const sha256 of needed) {
    demand(intact.blobMembers.has(sha256), "missing-member", `the file lacks the pack ${sha256}`); // [S18]
  }
  return needed;
}

// Gives a function that reads each of these packs at most once, and reports the fraction of their bytes that is done.
function packReader(file, intact, digests, onProgress) {
  const sizeOf = (sha256) => listingOf(intact, sha256).expandedSize;
  const totalBytes = Array.from(digests).reduce((total, sha256) => total + sizeOf(sha256), 0);
  const packs = new Map();
  let doneBytes = 0;
  return async (sha256) => {
    if (!packs.has(sha256)) {
      const size = sizeOf(sha256);
      const report = (fraction) => onProgress((doneBytes + fraction * size) / totalBytes);
      packs.set(sha256, await readPack(file, intact, sha256, report));
      doneBytes += size;
    }
    return packs.get(sha256);
  };
}

// Gives, for each side, the log of each of its runs in order. A log that the evidence lacks is null.
function logsOf(evidence, records) {
  const logs = new Map();
  for (const [side, runs] of records.runs) {
    logs.set(side, runs.map((_, index) => evidence.read(`runs/${side}/${index + 1}.log`)));
  }
  return logs;
}

// Takes steps 9 to 15, and throws a Stop at the first that fails. `intact` is what checkIntegrity gave, and `predicate`
// what assess gave. This decompresses, so a caller settles trust first ([N2]). `onProgress` gets the fraction done.
export async function checkContents(file, intact, predicate, { onProgress = () => {} } = {}) {
  const packOf = packReader(file, intact, checkReferences(intact, predicate), onProgress); // 9
  const readTree = async ({ pack, tree }) => expandTree(await packOf(pack), tree);

  const source = await packOf(predicate.source.pack); // 10
  const states = await readStates(predicate.source, source); // 11
  const derived = await deriveSides(predicate, { states, pack: source }); // 12
  await pause();
  const buildTrees = await checkBuildTrees(predicate, derived, readTree); // 13
  const evidence = await readTree(predicate.evidence); // 14
  const records = readRecords({ predicate, derived, evidence });
  await pause();
  const judgement = checkVerdict({ predicate, states, derived, buildTrees, records }); // 15

  const { sides } = derived;
  const logs = logsOf(evidence, records);
  const ancestry = ancestryOf(states.get("buggy"), states.get("fixed"));
  return { source, states, ancestry, derived, sides, buildTrees, evidence, records, logs, judgement };
}
