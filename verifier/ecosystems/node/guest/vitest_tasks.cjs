// Reads vitest's tree of tasks, both in the worker that runs the tests and in the main process.
'use strict';

const probe = require('./probe.cjs');

/** Returns the id of each test of a file, by its task. */
function idsIn(file) {
  const ids = new probe.Ids();
  const found = new Map();
  function walk(suite, names) {
    for (const task of suite.tasks) {
      if (task.tasks) walk(task, [...names, task.name]);
      else found.set(task, ids.next([...names, task.name]));
    }
  }
  walk(file, []);
  return found;
}

function testsIn(task) {
  return task.tasks ? task.tasks.flatMap(testsIn) : [task];
}

function errorsOf({ result }) {
  if (!result) return [];
  return result.errors || [result.error].filter(Boolean);
}

/** Returns whether a task's hooks of one kind began and did not end. */
function stoppedIn({ result }, hook) {
  return Boolean(result && result.hooks && result.hooks[hook] === 'run');
}

/** Says how a test ended. */
function reportTest(task, id) {
  const state = task.result ? task.result.state : 'skip';
  const errors = errorsOf(task);
  if (task.fails) {
    probe.send('result', { id, outcome: 'xfailed', reason: 'it is marked as failing' });
  } else if (state === 'fail') {
    probe.failed([id], errors[0], failedPhase(task, errors));
    probe.send('result', { id, outcome: 'failed' });
  } else if (state === 'pass') {
    if (errors.length > 0) probe.failed([id], errors[0]); // it passed only when it was tried again
    probe.send('result', { id, outcome: 'passed' });
  } else if (state === 'skip' || state === 'todo') {
    probe.send('result', { id, outcome: 'skipped', reason: String((task.result && task.result.note) || '') });
  }
}

function failedPhase(task, errors) {
  if (stoppedIn(task, 'beforeEach')) return 'setup';
  if (stoppedIn(task, 'afterEach') && errors.length === 1) return 'teardown';
  return 'unless-known';
}

/** Runs in the worker as a set-up file, and selects the tests before any of the project's hooks. */
function watchWorker({ beforeAll, beforeEach }) {
  const wanted = new Map();
  const begun = new Set();

  function select(file) {
    const ids = file.filepath === probe.plan.file ? idsIn(file) : new Map();
    probe.send('collected', { ids: [...ids.values()] });
    for (const [task, id] of ids) {
      if (probe.isWanted(id)) wanted.set(task, id);
      task.retry = 0;
    }
    skipOthers(file);
  }

  function skipOthers(suite) {
    for (const task of suite.tasks) {
      if (!testsIn(task).some((test) => wanted.has(test))) task.mode = 'skip';
      if (task.tasks) skipOthers(task);
    }
  }

  // A result reaches the main process late, and never if a later test hangs.
  function reportEnded() {
    for (const task of begun) {
      if (!task.result || task.result.state === 'run') continue;
      begun.delete(task);
      reportTest(task, wanted.get(task));
    }
  }

  // Vitest reads a hook's parameters as the names of fixtures, and its versions pass different ones.
  beforeAll(function () {
    select([...arguments].find((argument) => argument && argument.tasks));
  });
  beforeEach(function () {
    const task = arguments[0].task || arguments[0].meta;
    reportEnded();
    if (!wanted.has(task)) return;
    begun.add(task);
    probe.send('call', { id: wanted.get(task) });
  });
}

/** Says what became of a file and of each of its tests. The driver passes over what it has heard already. */
function reportFile(file) {
  const ids = idsIn(file);
  const isWanted = (task) => probe.isWanted(ids.get(task));
  if (ids.size === 0) errorsOf(file).slice(0, 1).forEach(probe.notLoaded);
  probe.send('collected', { ids: [...ids.values()] });

  function reportHooks(suite) {
    const [error] = errorsOf(suite);
    const inside = testsIn(suite).filter(isWanted);
    const insideIds = inside.map((task) => ids.get(task));
    if (error) probe.failed(insideIds, error, stoppedIn(suite, 'beforeAll') ? 'setup' : 'teardown');
    suite.tasks.filter((task) => task.tasks).forEach(reportHooks);
  }

  for (const [task, id] of ids) {
    if (isWanted(task)) reportTest(task, id);
  }
  reportHooks(file);
}

module.exports = { watchWorker, reportFile };
