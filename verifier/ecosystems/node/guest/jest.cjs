// The probe for jest 22 and later, which runs in band. It wraps whichever test framework the project's jest loads.
'use strict';

const Module = require('module');
const probe = require('./probe.cjs');

const FRAMEWORKS = [
  [/\/jest-circus\/(build\/)?runner(\.js)?$/, require('./jest_circus.cjs')],
  [/\/jest-jasmine2\/build\/index\.js$/, require('./jest_jasmine.cjs')],
];

/** Returns a framework's function that runs one file, with `watch` installed before it and the end reported after. */
function watchedFramework(framework, watch) {
  return async function (globalConfig, config, environment, runtime, ...rest) {
    try {
      if (globalConfig.updateSnapshot !== 'none') throw new Error('exf never lets jest write snapshots: leave out -u');
      probe.setUpBy(setUpFiles(globalConfig, config));
      const afterwards = watch(environment, runtime);
      const result = await framework(globalConfig, config, environment, runtime, ...rest);
      afterwards();
      process.on('uncaughtExceptionMonitor', (error) => probe.uncaught(error));
      probe.send('done');
      return result;
    } catch (error) {
      probe.notLoaded(error);
      throw error;
    }
  };
}

function setUpFiles(globalConfig, config) {
  const { setupFiles, setupFilesAfterEnv, setupTestFrameworkScriptFile, testEnvironment, snapshotSerializers } = config;
  const named = [setupFiles, setupFilesAfterEnv, setupTestFrameworkScriptFile, testEnvironment, snapshotSerializers];
  return [...named, globalConfig.globalSetup].flat();
}

/** Returns a module's exports, with `wrap` applied to the function that is its default. */
function withDefault(exported, wrap) {
  if (typeof exported === 'function') return wrap(exported);
  return { ...exported, __esModule: true, default: wrap(exported.default) };
}

/** Keeps ts-jest from failing a file for its types, which are no part of what a test does. */
function switchOffTypeErrors({ ConfigSet }) {
  if (ConfigSet) ConfigSet.prototype.raiseDiagnostics = () => {};
}

const load = Module._load;
Module._load = function (request, ...rest) {
  const exported = load.call(this, request, ...rest);
  const framework = FRAMEWORKS.find(([pattern]) => pattern.test(request));
  if (framework) return withDefault(exported, (run) => watchedFramework(run, framework[1]));
  if (request.endsWith('/config-set')) switchOffTypeErrors(exported);
  if (request === './crawlers/node' && typeof exported === 'function') {
    // An old jest starts `find` without asking whether there is one.
    return (options, ...others) => {
      if (Array.isArray(options)) return exported(options, ...others);
      return exported({ ...options, forceNodeFilesystemAPI: true }, ...others);
    };
  }
  return exported;
};
