// Watches jest-circus, the framework of jest 27 and later, through the events that it gives to the environment.
'use strict';

const probe = require('./probe.cjs');

function testsIn(block) {
  if (block.tests && !block.children.some((child) => child.type === 'test')) {
    return [...block.tests, ...block.children.flatMap(testsIn)]; // before jest 26, tests have a list of their own
  }
  return block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
}

function namesOf(entry) {
  return entry.parent ? [...namesOf(entry.parent), entry.name] : [];
}

/** Returns what was thrown. Jest pairs it with an error that only marks where the test was declared. */
function thrownIn(entry) {
  return Array.isArray(entry) ? entry[0] || entry[1] : entry;
}

/** Starts to watch, and returns what to call once the file has run. */
module.exports = function watch(environment) {
  const wanted = new Map(); // the id of each test that is to run
  const wantedIn = (block) => testsIn(block).flatMap((test) => wanted.get(test) || []);
  const unhandled = new Set();
  let lastState = null;

  function select(state) {
    const ids = new probe.Ids();
    const collected = [];
    for (const test of testsIn(state.rootDescribeBlock)) {
      const id = ids.next(namesOf(test));
      collected.push(id);
      if (probe.isWanted(id)) wanted.set(test, id);
      else test.mode = 'skip';
    }
    probe.send('collected', { ids: collected });
  }

  function hookFailed({ hook, error, test, describeBlock }) {
    const ids = test ? [wanted.get(test)] : wantedIn(describeBlock);
    probe.failed(ids, error, hook.type.startsWith('before') ? 'setup' : 'teardown');
    unhandled.add(error);
  }

  function onTestEvent(name, test, error) {
    const id = wanted.get(test);
    if (name === 'test_start') probe.send('start', { id });
    if (name === 'test_fn_start' && test.errors.length === 0) probe.send('call', { id });
    if (name === 'test_fn_failure' && !test.failing) probe.failed([id], error, 'call');
    if (name === 'test_skip' || name === 'test_todo') probe.send('result', { id, outcome: 'skipped' });
    if (name !== 'test_done') return;
    if (test.failing) {
      probe.send('result', { id, outcome: 'xfailed', reason: 'it is marked as failing' });
      return;
    }
    if (test.errors.length > 0) probe.failed([id], thrownIn(test.errors[0]), 'unless-known');
    probe.send('result', { id, outcome: test.errors.length > 0 ? 'failed' : 'passed' });
  }

  const projectsHandler = environment.handleTestEvent;
  environment.handleTestEvent = function (event, state) {
    lastState = state;
    if (event.name === 'run_start') select(state);
    else if (event.name === 'hook_failure') hookFailed(event);
    else if (event.name === 'error' && state.currentlyRunningTest) probe.uncaught(event.error);
    else if (wanted.has(event.test)) onTestEvent(event.name, event.test, event.error);
    return projectsHandler && projectsHandler.call(this, event, state);
  };

  return function afterwards() {
    if (!lastState) throw new Error('this jest-circus is too old to report its events');
    const others = lastState.unhandledErrors.map(thrownIn).filter((error) => !unhandled.has(error));
    others.forEach((error) => probe.uncaught(error));
  };
};
