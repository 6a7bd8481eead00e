// Opens an exhibit with the JavaScript verifier, and gives its judges other records than the exhibit's.

import { readFile } from "node:fs/promises";

import { checkContents } from "../../../verifier/publish/browser/core/contents.mjs";
import { judge } from "../../../verifier/publish/browser/core/judges/index.mjs";
import { compareReplay } from "../../../verifier/publish/browser/core/judges/replay.mjs";
import { Trial } from "../../../verifier/publish/browser/core/judges/trial.mjs";
import { parseRun, parseTrace } from "../../../verifier/publish/browser/core/records/tables.mjs";
import { readPredicate } from "../../../verifier/publish/browser/core/statement.mjs";
import { Stop } from "../../../verifier/publish/browser/core/stop.mjs";
import { checkIntegrity } from "../../../verifier/publish/browser/core/verify.mjs";

async function open(path) {
  const bytes = new Uint8Array(await readFile(path));
  const file = { size: bytes.length, read: async (offset, length) => bytes.slice(offset, offset + length) };
  const intact = await checkIntegrity(file);
  const predicate = readPredicate(intact);
  return { predicate, contents: await checkContents(file, intact, predicate) };
}

function parseRecords({ runs, neighbours, traces }, rules) {
  const parse = (parser, record) => parser(Buffer.from(JSON.stringify(record)), rules);
  const parseRuns = (records) => records.map((record) => parse(parseRun, record));
  const bySide = (given, read) => new Map(Object.entries(given).map(([side, value]) => [side, read(value)]));
  return {
    runs: bySide(runs, parseRuns),
    neighbours: bySide(neighbours, parseRuns),
    traces: bySide(traces, (trace) => parse(parseTrace, trace)),
  };
}

// Gives the judgement of each set of records, or the reason for which the exhibit is refused.
export async function judgeEach([path, recordSets]) {
  try {
    const { predicate, contents } = await open(path);
    const trial = new Trial(predicate.claim, contents);
    return recordSets.map((records) => {
      const { verdict, reason, reach, sentence, checks } = judge(trial, parseRecords(records, predicate.claim.rules));
      return { verdict, reason, reach, sentence, checks: checks.map((grade) => grade.reason) };
    });
  } catch (error) {
    if (error instanceof Stop) return error.reason;
    throw error;
  }
}

// Gives the outcome, reason and sentence of a replay that made these records.
export async function replayWith([path, records, reruns]) {
  const { predicate, contents } = await open(path);
  const fresh = parseRecords(records, predicate.claim.rules);
  const { outcome, reason, sentence } = compareReplay({ predicate, contents, fresh, reruns });
  return { outcome, reason, sentence };
}
