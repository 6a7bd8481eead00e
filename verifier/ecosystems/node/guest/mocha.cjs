// The probe for mocha 3 and later. It listens to mocha's runner, so the project's reporter still prints as it does.
'use strict';

const { readFileSync, realpathSync } = require('fs');
const path = require('path');
const probe = require('./probe.cjs');

const exported = require(probe.plan.package);
const Mocha = exported.default || exported;
const DECLARES_TESTS = /(^|[^\w.$])(describe|context|suite|it|specify|test)(\.\w+)?\s*\(/;

const wanted = new Map(); // the id of each test that is to run
const helpers = [];

/** Leaves mocha with the test file, after those of its other files that only set things up, such as hooks for all. */
function prepare(mocha) {
  const others = mocha.files.filter((file) => realpathSync(file) !== realpathSync(probe.plan.file));
  const kept = others.filter((file) => !DECLARES_TESTS.test(readFileSync(file, 'utf8')));
  helpers.push(...kept.map((file) => path.resolve(file)));
  const requiredByOption = process.argv.filter((word, index) => /^(-r|--require)$/.test(process.argv[index - 1]));
  probe.setUpBy([kept, mocha.options.require, requiredByOption].flat());
  mocha.files = [...kept, probe.plan.file];
}

const { loadFiles, loadFilesAsync } = Mocha.prototype;
Mocha.prototype.loadFiles = function (...args) {
  prepare(this);
  try {
    return loadFiles.apply(this, args);
  } catch (error) {
    probe.notLoaded(error);
    throw error;
  }
};
if (loadFilesAsync) {
  Mocha.prototype.loadFilesAsync = function (...args) {
    prepare(this);
    return loadFilesAsync.apply(this, args).catch((error) => {
      probe.notLoaded(error);
      throw error;
    });
  };
}

function testsIn(suite) {
  return [...suite.tests, ...suite.suites.flatMap(testsIn)];
}

function wantedIn(suite) {
  return testsIn(suite).flatMap((test) => wanted.get(test) || []);
}

/** Leaves a suite with only the wanted tests, each to be tried once, and returns the ids of all that it had. */
function select(suite, names, ids) {
  const collected = [];
  suite.bail(false);
  for (const test of suite.tests) {
    if (helpers.includes(test.file)) continue;
    const id = ids.next([...names, test.title]);
    collected.push(id);
    if (!probe.isWanted(id)) continue;
    wanted.set(test, id);
    test.retries = () => 0;
    if (test.fn) test.fn = probe.watched(id, test.fn);
  }
  suite.tests = suite.tests.filter((test) => wanted.has(test));
  // With `.only`, mocha puts these in the place of a suite's tests.
  if (suite._onlyTests) suite._onlyTests = suite._onlyTests.filter((test) => wanted.has(test));
  return collected.concat(suite.suites.flatMap((inner) => select(inner, [...names, inner.title], ids)));
}

function listen(runner) {
  const ended = new Set();
  let current = null;

  function end(test, outcome) {
    if (!wanted.has(test)) return;
    ended.add(wanted.get(test));
    probe.send('result', { id: wanted.get(test), outcome });
  }

  function hookFailed(hook, error) {
    const kind = /^"(before|after) (each|all)"/.exec(hook.title) || [];
    const inSuite = wantedIn(hook.parent);
    const notRun = inSuite.filter((id) => !ended.has(id));
    // Mocha gives up the rest of the suite, so the hook kept those tests from running.
    probe.failed(notRun, error, 'setup');
    notRun.forEach((id) => ended.add(id));
    if (kind[1] === 'after') probe.failed(kind[2] === 'each' ? [wanted.get(current)] : inSuite, error, 'teardown');
  }

  runner.on('test', (test) => {
    if (!wanted.has(test)) return;
    current = test;
    probe.send('start', { id: wanted.get(test) });
  });
  runner.on('pass', (test) => end(test, 'passed'));
  runner.on('pending', (test) => end(test, 'skipped'));
  runner.on('fail', (failing, error) => {
    if (failing.type === 'hook') {
      hookFailed(failing, error);
    } else if (wanted.has(failing) && !ended.has(wanted.get(failing))) {
      probe.failed([wanted.get(failing)], error);
      end(failing, 'failed');
    } else {
      probe.uncaught(error, wanted.get(failing));
    }
  });
  runner.on('end', () => {
    // From now on, mocha at most throws such an exception again.
    process.on('uncaughtExceptionMonitor', (error) => probe.uncaught(error));
    process.prependListener('unhandledRejection', (error) => probe.uncaught(error));
    probe.done();
  });
}

const { run } = Mocha.Runner.prototype;
Mocha.Runner.prototype.run = function (...args) {
  Mocha.Runner.prototype.run = run; // a test may run a mocha of its own
  Object.assign(Mocha.prototype, { loadFiles, loadFilesAsync });
  this.fullStackTrace = true;
  const begin = () => probe.send('collected', { ids: select(this.suite, [], new probe.Ids()) });
  if (this._delay) this.suite.once('run', begin);
  else begin();
  listen(this);
  return run.apply(this, args);
};
