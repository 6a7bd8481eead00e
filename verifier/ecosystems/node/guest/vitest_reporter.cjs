// The probe for vitest, which is a reporter. It adds a set-up file, in which `vitest_tasks.cjs` watches the worker.
'use strict';

const { mkdirSync, writeFileSync } = require('fs');
const path = require('path');
const probe = require('./probe.cjs');
const { reportFile } = require('./vitest_tasks.cjs');

/** Writes the set-up file among the project's modules, where `vitest` is the one that is running. */
function writeSetUpFile() {
  const file = path.resolve('node_modules', '.exf-setup.mjs');
  const tasks = JSON.stringify(require.resolve('./vitest_tasks.cjs'));
  const lines = [
    "import { createRequire } from 'node:module';",
    "import { beforeAll, beforeEach } from 'vitest';",
    `createRequire(${tasks})(${tasks}).watchWorker({ beforeAll, beforeEach });`,
  ];
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, lines.join('\n'));
  return file;
}

function configure(project, setUpFile) {
  const { config } = project;
  const vite = project.vite || project.server;
  probe.setUpBy([config.setupFiles, config.globalSetup, vite.config.configFile].flat());
  config.setupFiles = [setUpFile, ...[config.setupFiles].flat().filter((file) => file && file !== setUpFile)];
  config.snapshotOptions.updateSnapshot = 'none';
  config.allowOnly = true;
  config.bail = 0;
  if (config.typecheck) config.typecheck.enabled = false;
  vite.config.server.fs.strict = false; // the dependencies lie outside the project's folder
}

module.exports = class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    const setUpFile = writeSetUpFile();
    for (const project of [vitest, ...(vitest.projects || [])]) configure(project, setUpFile);
    // A workspace may run the same file in a browser too.
    if (vitest.projects) vitest.projects = vitest.projects.filter(({ config }) => !config.browser?.enabled);
  }

  onFinished(files = [], errors = []) {
    if (this.hasReported) return;
    this.hasReported = true;
    const own = files.filter((file) => file.filepath === probe.plan.file);
    own.forEach(reportFile);
    errors.forEach((error) => probe.uncaught(error));
    if (own.length > 0) probe.send('done');
  }

  // From vitest 4 on, this is called in place of `onFinished`.
  onTestRunEnd(modules, errors) {
    this.onFinished(this.vitest.state.getFiles(), errors);
  }
};
