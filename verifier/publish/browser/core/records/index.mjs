// Step 14: reads the records in the evidence, and matches them with the sides (§6.3, §20.2).

import { isRegular, SUBMODULE_MODE } from "../git/files.mjs";
import { MAX_RECORD_BYTES, MAX_RECORD_TOTAL_BYTES, MAX_RERUNS } from "../limits.mjs";
import { demand } from "../stop.mjs";
import { RULES } from "../tables.mjs";
import { checkSetAside } from "./set_aside.mjs";
import { parseRun, parseTrace } from "./tables.mjs";

const OBSERVATIONS = ["old-tests", "old-tests-before", "alone"];

class EvidenceReader {
  constructor(evidence, rules) {
    Object.assign(this, { evidence, rules });
    this.jsonPaths = Array.from(evidence.files.keys()).filter((path) => path.endsWith(".json"));
  }

  checkTotalSize() {
    let total = 0;
    for (const path of this.jsonPaths) {
      const { mode, id } = this.evidence.files.get(path);
      if (mode !== SUBMODULE_MODE) total += this.evidence.pack.sizeOf(id);
    }
    demand(total <= MAX_RECORD_TOTAL_BYTES, "limit-exceeded", "the records together are too large"); // [R1]
  }

  // Gives what `parse` makes of the file at `path`.
  read(path, parse) {
    const entry = this.evidence.files.get(path);
    demand(entry !== undefined, "bad-record", `the evidence lacks ${path}`); // [R2]
    demand(isRegular(entry), "bad-record", `${path} is not a regular file`); // [R3]
    demand(this.evidence.pack.sizeOf(entry.id) <= MAX_RECORD_BYTES, "limit-exceeded", `${path} is too large`); // [R1]
    return parse(this.evidence.read(path), this.rules, path);
  }

  // Gives the record or trace at `path`, which has to be about the side of this name and id.
  readAbout(path, parse, side, sideId) {
    const record = this.read(path, parse);
    demand(record.side === side, "record-mismatch", `${path} is about another side than ${side}`); // [R4]
    demand(record.tree === sideId, "record-mismatch", `${path} is about other files than those of the side ${side}`);
    return record;
  }

  // Gives, by side, the records 1, 2, 3 and so on in `folder`.
  readNumbered(folder, sides) {
    const bySide = new Map();
    for (const [side, { id }] of sides) {
      const prefix = `${folder}/${side}/`;
      const total = this.jsonPaths.filter((path) => path.startsWith(prefix)).length;
      demand(total <= MAX_RERUNS, "limit-exceeded", `${prefix} holds too many records`); // [R2]
      const runs = [];
      for (let number = 1; number <= total; number++) {
        const path = `${prefix}${number}.json`;
        const run = this.readAbout(path, parseRun, side, id);
        demand(run.hash_seed === number, "record-mismatch", `${path} has the hash seed ${run.hash_seed}`); // [R5]
        const testIds = new Set(run.tests.map((test) => test.id));
        demand(testIds.size === run.tests.length, "bad-record", `${path} has a test twice`); // [R6]
        runs.push(run);
      }
      bySide.set(side, runs);
    }
    return bySide;
  }

  // Gives, for each side that has one in `folder`, its single record or trace.
  readOptional(folder, parse, sides) {
    const bySide = new Map();
    for (const [side, { id }] of sides) {
      const path = `${folder}/${side}.json`;
      if (this.evidence.files.has(path)) bySide.set(side, this.readAbout(path, parse, side, id));
    }
    return bySide;
  }

  readObservations() {
    const byName = new Map();
    for (const name of OBSERVATIONS) {
      const path = `observations/${name}.json`;
      if (this.evidence.files.has(path)) byName.set(name, this.read(path, parseRun)); // [H7]
    }
    return byName;
  }
}

// Gives the records. `runs` and `neighbours` map a side to a list of run records, `traces` and `also` map it to one
// trace or record, and `observations` maps a name to a record. What the claim's rules do not have is empty.
export function readRecords({ predicate: { claim }, derived, evidence }) {
  const reader = new EvidenceReader(evidence, claim.rules);
  reader.checkTotalSize();
  const records = {
    runs: reader.readNumbered("runs", derived.sides),
    traces: reader.readOptional("traces", parseTrace, derived.written), // [M20]
    neighbours: new Map(),
    also: new Map(),
    observations: new Map(),
  };
  if (RULES.get(claim.rules).recordVersion === 1) {
    records.also = reader.readOptional("also", parseRun, derived.sides);
  } else {
    records.neighbours = reader.readNumbered("neighbours", derived.sides); // [H6]
    records.observations = reader.readObservations();
  }
  if (claim.rules === "mission/2") checkSetAside(claim, derived, records.traces);
  return records;
}
