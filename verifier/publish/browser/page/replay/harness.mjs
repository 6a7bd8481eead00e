// Runs tests on a side, each time in a fresh interpreter, and makes records of what the probe reports ([X8]).

import { utf8 } from "../../core/bytes.mjs";
import { wheelsOf } from "../../core/environments/references.mjs";
import { parseRun, parseTrace } from "../../core/records/tables.mjs";
import { CannotRunHere } from "./cannot_run.mjs";
import { listedIn, needsOf, parseEvents, reportOf } from "./events.mjs";
import { contactsOf, reachedCode } from "./traces.mjs";

const TRACING_SLOWDOWN = 5; // a traced run gets this many times the usual time limit

// The bytecode of the common modules from the last replay, with a `key` that names all that it was made from.
let common = null;

// Returns what `read` makes of a worker's words. Those may be anything, so any error means that they are no report.
function fromStranger(read) {
  try {
    return read();
  } catch (error) {
    throw new CannotRunHere("unreadable", `A run’s report cannot be read: ${error.message}`);
  }
}

function endingOf({ timedOut, ceiling }) {
  if (ceiling !== undefined) return "stopped";
  return timedOut ? "timeout" : "exited";
}

export class Harness {
  #bytecode = [];

  // `openLog(side, title)` returns the function that gets a run's output.
  constructor({ sandbox, jobs, sides, trial, predicate, openLog }) {
    Object.assign(this, { sandbox, jobs, sides, trial, predicate, openLog });
    this.claim = predicate.claim;
    this.hasSecondRecords = this.claim.rules !== "flip/1";
  }

  // Runs tests once. Returns the `record`, the ids that were `collected`, the files that were `imported`, the run's
  // `needs`, and the `ceiling` that stopped it, if one did. `seconds` is as for the sandbox.
  async run(sideName, title, { seconds, ...selection }) {
    const side = this.sides.get(sideName);
    const limits = { stepSeconds: this.predicate.run.timeout_seconds, seconds };
    const output = await this.#runJob(side, title, selection, limits);
    return fromStranger(() => {
      const events = parseEvents(output.events);
      const { status = -9, touched = [], changed = [] } = JSON.parse(output.ended ?? "{}");
      const changedPaths = new Set(changed);
      const record = {
        ...reportOf(events, this.hasSecondRecords),
        side: sideName,
        tree: side.id,
        hash_seed: selection.seed,
        ending: endingOf(output),
        exit_status: status,
        changed,
        restored: touched.filter((path) => !changedPaths.has(path)),
      };
      return {
        record: parseRun(utf8(JSON.stringify(record)), this.claim.rules),
        collected: listedIn(events, "collected"),
        imported: listedIn(events, "imported"),
        needs: needsOf(events),
        ceiling: output.ceiling,
      };
    });
  }

  // Runs the named tests under the tracer, and returns the trace.
  async trace(sideName) {
    const side = this.sides.get(sideName);
    const stepSeconds = this.predicate.run.timeout_seconds * TRACING_SLOWDOWN;
    const selection = { tests: this.claim.tests, seed: 1, trace: true };
    const output = await this.#runJob(side, "traced run", selection, { stepSeconds });
    return fromStranger(() => {
      const events = parseEvents(output.events);
      const trace = { side: sideName, tree: side.id, ...reachedCode(events, side, this.trial) };
      if (this.hasSecondRecords) trace.contacts = contactsOf(events, side, this.trial);
      return parseTrace(utf8(JSON.stringify(trace)), this.claim.rules);
    });
  }

  // Compiles what every run imports, which is most of a run's cost. `library` is the standard library's folder.
  async compileCommonModules(library) {
    const { run, environment } = this.predicate;
    const wheels = ["buggy", "fixed"].map((side) => wheelsOf(environment, side).map(({ sha256 }) => sha256));
    const key = JSON.stringify([run.kind, wheels]);
    if (common?.key === key) this.#bytecode = common.bytecode;
    else await this.#compile(this.jobs.forCommonBytecode(library));
    if (this.#bytecode.length > 0) common = { key, bytecode: this.#bytecode };
  }

  // Compiles whatever else these runs imported. Only the names come from the runs.
  async compileImportsOf(runs) {
    await this.#compile(this.jobs.forBytecode(new Set(runs.flatMap((run) => run.imported))));
  }

  // Bytecode is made from the signed files, in a worker that runs none of them, so no run writes for another ([X9]).
  async #compile(job) {
    const output = await this.sandbox.run({ ...job, files: [...job.files, ...this.#bytecode] });
    this.#bytecode = output.bytecode ?? this.#bytecode;
  }

  #runJob(side, title, selection, limits) {
    const job = this.jobs.forTests(side, selection);
    const files = [...job.files, ...this.#bytecode];
    return this.sandbox.run({ ...job, files }, { ...limits, onLog: this.openLog(side.name, title) });
  }
}
