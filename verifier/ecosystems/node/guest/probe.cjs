// What every runner's probe needs: test ids, the selection, and the pipe to the driver. `results.py` reads the notes.
//
// Tests replace globals, timers and `fs`, so whatever is needed later is taken now.
'use strict';

const { openSync, readFileSync, writeSync } = require('fs');
const path = require('path');
const { inspect } = require('util');

const { stringify } = JSON;
const { setTimeout } = globalThis;
const exit = process.exit.bind(process);

const MAX_NAME_CHARACTERS = 300;
const MAX_TEXT_CHARACTERS = 20000;
const MILLISECONDS_FOR_LATE_ERRORS = 1000;

// `module` is the test file as ids name it, and `file` the absolute path of what runs.
const plan = JSON.parse(readFileSync(process.env.EXF_PLAN, 'utf8'));
const selectors = new Set(plan.select);
const pipe = openSync(plan.pipe, 'a');
const unsent = [];

/** Sends one note. While a test has mocked the file system, notes wait for the next one that gets through. */
function send(note, fields) {
  unsent.push(Buffer.from(stringify({ note, ...fields }) + '\n'));
  try {
    while (unsent.length > 0) {
      const rest = unsent[0].subarray(writeSync(pipe, unsent[0]));
      if (rest.length > 0) unsent[0] = rest;
      else unsent.shift();
    }
  } catch {
    // It stays in `unsent`.
  }
}

/** Returns a name with nothing in it that has a meaning in an id. `written_tests.py` does the same. */
function spelled(name) {
  return Array.from(String(name))
    .slice(0, MAX_NAME_CHARACTERS)
    .join('')
    .replace(/[\x00-\x1f\x7f\p{Surrogate}]/gu, ' ')
    .replace(/\[/g, '(')
    .replace(/\]/g, ')')
    .replace(/:(?=:|$)/g, ': ');
}

/** Gives the tests of the module their ids, in the order in which they are declared. */
class Ids {
  constructor() {
    this.taken = new Set();
    this.counts = new Map();
  }

  /** Returns the id for a test with these nested names. The second with the same names ends in " #2". */
  next(names) {
    const plain = [plan.module, ...names.map(spelled)].join('::');
    let count = this.counts.get(plain) || 0;
    let id;
    do {
      count += 1;
      id = count === 1 ? plain : `${plain} #${count}`;
    } while (this.taken.has(id));
    this.counts.set(plain, count);
    this.taken.add(id);
    return id;
  }
}

function isWanted(id) {
  if (selectors.has(id)) return true;
  return !plan.exact && plan.select.some((selector) => id.startsWith(selector + '::'));
}

/** Returns what is known of a thrown value, which may be anything. */
function describe(thrown) {
  try {
    if (thrown === null || typeof thrown !== 'object' || typeof thrown.message !== 'string') {
      return { classes: ['Error'], message: cut(typeof thrown === 'string' ? thrown : inspect(thrown)), stack: '' };
    }
    return { classes: classesOf(thrown), message: cut(thrown.message), stack: framesOf(thrown) };
  } catch {
    return { classes: ['Error'], message: 'something was thrown that cannot be read', stack: '' };
  }
}

/** Returns the error's own class, and then the others by which it can be named. */
function classesOf(error) {
  const names = [];
  for (let parent = Object.getPrototypeOf(error); parent; parent = Object.getPrototypeOf(parent)) {
    names.push(parent.constructor && parent.constructor.name);
  }
  if (error.name !== 'Error') names.unshift(error.name);
  if (error.matcherResult) names.unshift('AssertionError'); // jest's own class has different names in each version
  names.push('Error');
  return [...new Set(names)].filter((name) => typeof name === 'string' && name && name !== 'Object');
}

/** Returns an error's stack without its message, which may quote another stack. */
function framesOf(error) {
  const stack = String(error.stack || '');
  const start = stack.indexOf(error.message);
  return cut(start < 0 ? stack : stack.slice(start + error.message.length));
}

function cut(text) {
  return text.slice(0, MAX_TEXT_CHARACTERS);
}

/** Returns a test's function in a form that says when it is called. Runners look at its length and its source. */
function watched(id, body) {
  function watchedBody(...args) {
    send('call', { id });
    return body.apply(this, args);
  }
  Object.defineProperty(watchedBody, 'length', { value: body.length });
  watchedBody.toString = () => body.toString();
  return watchedBody;
}

/** Says that the tests failed. With no `phase`, that is in whichever phase each has reached. */
function failed(ids, thrown, phase) {
  if (ids.length > 0) send('error', { ids, phase, error: describe(thrown) });
}

function notLoaded(thrown) {
  send('not-loaded', { error: describe(thrown) });
}

/** Says that an exception was caught by no test. It counts against `id`, or else the test that began last. */
function uncaught(thrown, id) {
  send('uncaught', { id, error: describe(thrown) });
}

/** Says which files set the runner up, so that the driver can refuse one in which the sides differ. */
function setUpBy(files) {
  const names = [...files, ...preloadedByNode()].filter((file) => typeof file === 'string');
  send('set-up', { files: names.map(resolved) });
}

function preloadedByNode() {
  const words = [...process.execArgv, ...(process.env.NODE_OPTIONS || '').split(' ')].flatMap((word) => word.split('='));
  return words.filter((word, index) => /^(-r|--require|--import|--(experimental-)?loader)$/.test(words[index - 1]));
}

/** Returns the file that a name stands for, which may lack its ending. */
function resolved(name) {
  try {
    return require.resolve(path.resolve(name));
  } catch {
    return path.resolve(name);
  }
}

/** Says that the runner has dealt with every test. A server or a timer that a test left must not keep Node alive. */
function done() {
  send('done');
  setTimeout(() => exit(), MILLISECONDS_FOR_LATE_ERRORS).unref();
}

module.exports = { plan, send, Ids, isWanted, describe, watched, failed, notLoaded, uncaught, setUpBy, done };
