// The probe for node:test. The test file is the main script, so there is one process and no `node --test`.
//
// A reporter can neither select tests exactly nor see their hooks. But every test is an async resource, so a hook on
// those finds the class. If a Node.js changes that class, no test is seen to be called, and so none passes.
'use strict';

const { AsyncLocalStorage, createHook } = require('async_hooks');
const probe = require('./probe.cjs');

const ids = new probe.Ids();
const wanted = new Map(); // the id of each test that is to run; a subtest has none
const hasWanted = new WeakSet(); // the groups around those
const finished = new WeakSet();
const running = new AsyncLocalStorage();
let root = null;
let stray = null; // holds an exception while the handlers for uncaught ones run

probe.setUpBy([]);

const finder = createHook({
  init(asyncId, type, triggerAsyncId, resource) {
    if (type !== 'Test' || typeof resource.createSubtest !== 'function') return;
    finder.disable();
    root = resource;
    watch(Object.getPrototypeOf(resource));
  },
}).enable();

function isGroup(test) {
  return test === root || test.constructor.name === 'Suite';
}

/** Returns a test and all that hold it, innermost first, without the root. */
function lineOf(test) {
  const line = [];
  for (let each = test; each && each !== root; each = each.parent) line.push(each);
  return line;
}

function wantedIn(group) {
  const inside = [...wanted].filter(([test]) => group === root || lineOf(test).includes(group));
  return inside.map(([, id]) => id);
}

/** Returns what was thrown, without the runner's wrapper. */
function causeOf(error) {
  const isWrapper = error && error.code === 'ERR_TEST_FAILURE' && typeof error.cause === 'object' && error.cause;
  return isWrapper ? error.cause : error;
}

function watch(prototype) {
  const { createSubtest, diagnostic, postRun, run, runHook } = prototype;

  prototype.createSubtest = function (...args) {
    const test = createSubtest.apply(this, args);
    if (!isGroup(test) && lineOf(this).every(isGroup)) declare(test);
    return test;
  };

  prototype.run = function (...args) {
    if (wanted.has(this)) probe.send('start', { id: wanted.get(this) });
    return run.apply(this, args);
  };

  prototype.runHook = function (hook, ...args) {
    if (!lineOf(this).every(isGroup)) return runHook.call(this, hook, ...args);
    if (this !== root && !hasWanted.has(this)) return Promise.resolve();
    if (hook !== 'before' && hook !== 'after') return runHook.call(this, hook, ...args);
    return runHook.call(this, hook, ...args).catch((error) => {
      probe.failed(wantedIn(this), causeOf(error), hook === 'before' ? 'setup' : 'teardown');
      throw error;
    });
  };

  prototype.postRun = function (...args) {
    // The runner goes on to the next test within `postRun`, unless this one still has subtests to cancel.
    if (this !== root && (this.subtests || []).every((subtest) => subtest.finished)) report(this);
    const result = postRun.apply(this, args);
    if (this === root) probe.done();
    else report(this);
    return result;
  };

  // An exception that comes after its test has ended becomes a remark on the root, and nothing more.
  prototype.diagnostic = function (...args) {
    if (stray && this === root) probe.uncaught(stray.error, running.getStore());
    return diagnostic.apply(this, args);
  };
}

function declare(test) {
  const names = lineOf(test).map((each) => each.name);
  const id = ids.next(names.reverse());
  probe.send('collected', { ids: [id] });
  if (!probe.isWanted(id)) {
    test.fn = () => {};
    test.skipped = true;
    return;
  }
  wanted.set(test, id);
  lineOf(test.parent).forEach((group) => hasWanted.add(group));
  const body = probe.watched(id, test.fn);
  test.fn = function (...args) {
    return running.run(id, () => body.apply(this, args));
  };
  Object.defineProperty(test.fn, 'length', { value: body.length });
}

function report(test) {
  if (finished.has(test)) return;
  finished.add(test);
  const owner = lineOf(test).find((each) => wanted.has(each));
  if (owner === test) reportTest(test);
  else if (owner) reportSubtest(test, wanted.get(owner));
  else if (isGroup(test) && test.error && test.error.failureType === 'testCodeFailure') {
    probe.notLoaded(causeOf(test.error)); // the function of a `describe` threw
  }
}

function isExcused(test) {
  return lineOf(test).some((each) => each.skipped || each.isTodo || each.expectFailure);
}

function reportTest(test) {
  const id = wanted.get(test);
  if (isExcused(test) && !(test.skipped && test.error)) {
    const outcome = test.skipped ? 'skipped' : 'xfailed';
    probe.send('result', { id, outcome, reason: String(test.message || '') });
    return;
  }
  if (test.error) {
    const inHook = test.error.failureType === 'hookFailed';
    probe.failed([id], causeOf(test.error), inHook ? 'hook' : undefined);
  }
  probe.send('result', { id, outcome: test.passed ? 'passed' : 'failed' });
}

function reportSubtest(test, id) {
  if (isExcused(test)) probe.send('subtest', { id });
  else if (!test.passed) probe.send('subtest', { id, error: probe.describe(causeOf(test.error)) });
}

const { emit } = process;
process.emit = function (event, ...args) {
  if (event !== 'uncaughtException' && event !== 'unhandledRejection') return emit.call(this, event, ...args);
  stray = { error: args[0] };
  try {
    const wasHandled = emit.call(this, event, ...args);
    if (!wasHandled && event === 'uncaughtException') probe.uncaught(args[0], running.getStore());
    return wasHandled;
  } catch (error) {
    probe.uncaught(args[0], running.getStore()); // the runner throws again what comes before its first test
    throw error;
  } finally {
    stray = null;
  }
};

process.on('beforeExit', () => {
  if (!root) probe.send('done'); // the file declares no test
});
