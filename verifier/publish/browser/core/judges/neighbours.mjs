// The rounds of neighbouring tests (§20.5). For a mission, `before` is the buggy side and `after` the fixed (§21).

import { moduleOf } from "../sides/test_ids.mjs";
import { hasPhase, plainResult2, testsById } from "./results.mjs";
import { failedCollections } from "./runs.mjs";
import { IdIndex } from "./selectors.mjs";

const SIDES = { flip: ["buggy", "fixed"], mission: ["before", "after"] };

const passes = (test, round) => plainResult2(test, round.grade).outcome === "passed";

const filesLackingNames = (round) => new Set(round.missing_imports.map(({ file }) => file));

function isCutShort(round) {
  return round.out_of_time.length === 0 && (round.reported_status === null || failedCollections(round).length > 0);
}

function isClean(round) {
  const lists = [round.collection, round.missing_imports, round.changed, round.restored];
  const hasNoRemark = lists.every((list) => list.length === 0);
  return hasNoRemark && !isCutShort(round) && round.tests.every((test) => passes(test, round));
}

// Gives the set of ids, among these, that the claim names.
function namedAmong(claim, ids) {
  if (claim.kind === "flip") return new Set(claim.tests);
  return new IdIndex(ids).select(claim.checks.flatMap((check) => check.tests ?? []));
}

export class Neighbours {
  // `rounds` maps each side to its list of rounds.
  constructor(claim, rounds) {
    this.sides = SIDES[claim.kind];
    [this.buggy, this.fixed] = this.sides.map((side) => rounds.get(side) ?? []);
    this.suspects = this.#findSuspects(claim);
  }

  // Gives a function that says whether the test with an id falls short in this fixed round.
  #fallsShortIn(round) {
    const tests = testsById(round);
    const cutShort = isCutShort(round);
    const collectionModules = new Set(round.collection.map(({ id }) => moduleOf(id)));
    const [lackingOnBuggy, lackingOnFixed] = [this.buggy[0], this.fixed[0]].map(filesLackingNames);
    return (id) => {
      const module = moduleOf(id);
      if (round.missing_imports.length > 0 && lackingOnFixed.has(module) && !lackingOnBuggy.has(module)) return true;
      return tests.has(id) ? !passes(tests.get(id), round) : cutShort || collectionModules.has(module);
    };
  }

  #findSuspects(claim) {
    const [[buggyRound], [fixedRound]] = [this.buggy, this.fixed];
    if (!buggyRound || !fixedRound) return [];
    const passing = buggyRound.tests.filter((test) => passes(test, buggyRound)).map(({ id }) => id);
    const named = namedAmong(claim, passing);
    const fallsShort = this.#fallsShortIn(fixedRound);
    return passing.filter((id) => !named.has(id) && fallsShort(id));
  }

  // Gives the number of rounds that each side needs by [H11].
  roundsNeeded() {
    const [buggySide, fixedSide] = this.sides;
    if (this.fixed.length === 0 || isClean(this.fixed[0])) return new Map([[fixedSide, 1], [buggySide, 0]]);
    const rounds = this.suspects.length === 0 ? 1 : 2;
    return new Map([[fixedSide, rounds], [buggySide, rounds]]);
  }

  lacksRounds() {
    const needed = this.roundsNeeded();
    const [buggySide, fixedSide] = this.sides;
    return this.buggy.length < needed.get(buggySide) || this.fixed.length < needed.get(fixedSide);
  }

  // Gives the ids of the tests that are broken by [H12]. Without the second rounds, nothing is known of that.
  broken() {
    if (this.suspects.length === 0 || this.lacksRounds()) return [];
    const [buggyRound, fixedRound] = [this.buggy[1], this.fixed[1]];
    const [onBuggy, onFixed] = [buggyRound, fixedRound].map(testsById);
    const fallsShort = this.#fallsShortIn(fixedRound);
    const isFlakyOnBuggy = (id) => onBuggy.has(id) && !passes(onBuggy.get(id), buggyRound);
    const isFlakyOnFixed = (id) => onFixed.has(id) && !fallsShort(id);
    return this.suspects.filter((id) => !isFlakyOnBuggy(id) && !isFlakyOnFixed(id));
  }

  // Gives the ids of the tests that fail by themselves in fixed round 1.
  failingByThemselves() {
    const [round] = this.fixed;
    if (!round) return [];
    const fails = (test) => plainResult2(test, round.grade).outcome === "failed" || hasPhase(test, "unfinished");
    return round.tests.filter(fails).map(({ id }) => id);
  }

  // Gives the set of files that are unloadable in fixed round 1.
  unloadable() {
    const [round] = this.fixed;
    if (!round) return new Set();
    return new Set([...filesLackingNames(round), ...failedCollections(round).map(({ id }) => moduleOf(id))]);
  }

  // Gives the new writes, as a run's `changed` and `restored`.
  newWrites() {
    const nothing = { changed: [], restored: [] };
    const [[buggyRound = nothing], [fixedRound = nothing]] = [this.buggy, this.fixed];
    const changedOnBuggy = new Set(buggyRound.changed);
    const writtenOnBuggy = new Set([...buggyRound.changed, ...buggyRound.restored]);
    return {
      changed: fixedRound.changed.filter((path) => !changedOnBuggy.has(path)),
      restored: fixedRound.restored.filter((path) => !writtenOnBuggy.has(path)),
    };
  }
}

// Gives the number of rounds that each side needs, given those made so far. A replay asks again after each round.
export const roundsNeeded = (claim, rounds) => new Neighbours(claim, rounds).roundsNeeded();
