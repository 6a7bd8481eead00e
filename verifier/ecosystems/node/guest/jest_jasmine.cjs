// Watches jest-jasmine2, the framework of jest 26 and earlier.
'use strict';

const probe = require('./probe.cjs');

const STEP_MILLISECONDS = 5000;

function specsIn(node) {
  return node.children ? node.children.flatMap(specsIn) : [node];
}

/** Returns a step for jasmine's queue of hooks. */
function step(action) {
  const fn = (next) => {
    action();
    next();
  };
  return { fn, timeout: () => STEP_MILLISECONDS, initError: new Error() };
}

function watchSpec(spec, id) {
  let phase = 'setup';
  const { addExpectationResult, beforeAndAfterFns, onException } = spec;

  spec.beforeAndAfterFns = function () {
    const { befores, afters } = beforeAndAfterFns.call(this);
    const call = step(() => {
      phase = 'call';
      probe.send('call', { id });
    });
    const teardown = step(() => (phase = 'teardown'));
    return { befores: [...befores, call], afters: [teardown, ...afters] };
  };

  // Jasmine turns the errors of Node's `assert` into text.
  spec.onException = function (error, ...rest) {
    if (error && error.code === 'ERR_ASSERTION') probe.failed([id], error, phase);
    return onException.call(this, error, ...rest);
  };

  spec.addExpectationResult = function (passed, data, ...rest) {
    if (!passed) probe.failed([id], data.error || data.message, phase);
    return addExpectationResult.call(this, passed, data, ...rest);
  };
}

/** Selects the tests of a file that has been loaded, and listens to them. */
function watchTests(jasmine) {
  const ids = new probe.Ids();
  const collected = [];
  const wanted = new Map(); // by jasmine's id
  const ended = new Set();

  function walk(node, names) {
    if (node.children) {
      watchSuite(node);
      node.children.forEach((child) => walk(child, [...names, child.description]));
      return;
    }
    const id = ids.next(names);
    collected.push(id);
    if (!probe.isWanted(id)) {
      node.disable();
      return;
    }
    wanted.set(node.id, id);
    watchSpec(node, id);
  }

  // Jasmine passes a failure of `beforeAll` on to the tests, and keeps one of `afterAll` to itself.
  function watchSuite(suite) {
    const { onException } = suite;
    suite.onException = function (error, ...rest) {
      const ran = specsIn(suite).flatMap((spec) => (ended.has(spec.id) ? [wanted.get(spec.id)] : []));
      probe.failed(ran, error, 'teardown');
      return onException.call(this, error, ...rest);
    };
  }

  walk(jasmine.topSuite(), []);
  probe.send('collected', { ids: collected });
  jasmine.addReporter({
    specStarted(result) {
      if (wanted.has(result.id)) probe.send('start', { id: wanted.get(result.id) });
    },
    specDone(result) {
      const id = wanted.get(result.id);
      if (!id) return;
      ended.add(result.id);
      const [failure] = result.failedExpectations;
      if (failure) probe.failed([id], failure.error || failure, 'unless-known');
      const hasRun = result.status === 'passed' || result.status === 'failed';
      probe.send('result', { id, outcome: hasRun ? result.status : 'skipped' });
    },
  });
}

/** Starts to watch, and returns what to call once the file has run. */
module.exports = function watch(environment, runtime) {
  let isWatching = false;
  for (const method of ['requireModule', 'unstable_importModule']) {
    const load = runtime[method];
    if (!load) continue;
    runtime[method] = function (file, ...rest) {
      if (file === probe.plan.file && !isWatching) {
        isWatching = true;
        const jasmine = environment.global.jasmine.getEnv();
        const { execute } = jasmine;
        jasmine.execute = function (...args) {
          watchTests(jasmine);
          return execute.apply(this, args);
        };
      }
      return load.call(this, file, ...rest);
    };
  }
  return function afterwards() {};
};
