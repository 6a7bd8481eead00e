// Makes the job that runs tests under one of exf's probes: its files, its variables and the probe's request
// ([X6], [X7], [Y7]). The requests are those that verifier/ecosystems/python/runners/ makes on Linux.

import { sameBytes, toBase64, toLatin1, utf8 } from "../../core/bytes.mjs";
import { joinPath, nameOf, parentOf } from "../../core/git/paths.mjs";
import { moduleOf } from "../../core/sides/test_ids.mjs";
import { SITE_PACKAGES } from "./dependencies.mjs";
import { WORK } from "./side.mjs";

const PACKAGES = "/exf/packages";
const OUTPUTS = "/exf/outputs";
const VARIABLES = { HOME: "/home/user", TMPDIR: "/tmp", USER: "user", LOGNAME: "user", LANG: "C.UTF-8", TZ: "UTC" };
const PYTEST = /^\/wheels\/site-packages\/(pytest|_pytest|pluggy|iniconfig)\//;

const distinct = (items) => Array.from(new Set(items));
const inWork = (path) => (path ? `${WORK}/${path}` : WORK);
const jsonFile = (path, value) => ({ path, bytes: utf8(JSON.stringify(value)) });
const folder = (path) => ({ path, mode: "160000" });
const base64 = (bytes) => bytes && toBase64(bytes);
const labelRoot = (run) => run.label_root ?? run.directory;

// Says whether a file is Python source, by its name or its first line.
export function isPython(path, bytes) {
  return /\.(pyw?|wsgi|tac)$/.test(path) || (bytes !== null && /^#!.*\bpython/.test(toLatin1(bytes.subarray(0, 300))));
}

// Returns the dotted name of a Python file, taken from the deepest of `roots` that holds it.
function moduleName(path, roots) {
  const depths = roots.filter((root) => path.startsWith(`${root}/`)).map((root) => root.length + 1);
  return path.slice(Math.max(0, ...depths)).replace(/(\/__init__)?\.py$/, "").replaceAll("/", ".");
}

// Returns the Python files whose labels unittest's entry point gets. A doctest's id does not name the module whose
// `load_tests` gives it its options, so all such modules are added.
function filesToLoad(run, modules, side, testFiles) {
  if (run.labels === "none") return [];
  const files = [...modules];
  if (modules.some((path) => run.doctest_modules.includes(path) || !path.endsWith(".py"))) {
    for (const path of testFiles.toSorted()) {
      const source = toLatin1(side.read(path) ?? new Uint8Array());
      if (source.includes("load_tests") && source.includes("doctest")) files.push(path);
    }
  }
  return distinct(files).filter((path) => path.endsWith(".py"));
}

export class Jobs {
  #predicate;
  #trial;
  #sides;
  #config;

  // `sides` maps names to Sides, and `config` is the configuration file that the runner is given ([F11]), or null.
  constructor(predicate, trial, sides, config) {
    this.#predicate = predicate;
    this.#trial = trial;
    this.#sides = sides;
    this.#config = config;
  }

  // Returns the job that runs tests on a side. Unless `exact`, each of `tests` selects all the tests below it.
  forTests(side, { tests, seed, exact = true, trace = false, listsImports = false }) {
    const { run, environment } = this.#predicate;
    const isUnittest = run.kind === "unittest";
    const roots = distinct([...environment.import_paths, run.directory, ...(isUnittest ? [labelRoot(run)] : [])]);
    const aliases = Array.from(environment.package_folders);
    const modules = distinct(tests.map(moduleOf));
    const request = {
      work: WORK,
      outputs: OUTPUTS,
      events: "/exf/events",
      packages: PACKAGES,
      package_folders: Object.fromEntries(aliases),
      select: tests,
      exact,
      seed,
      trace,
      start_in: inWork(run.directory),
      import_paths: [...(aliases.length > 0 ? [PACKAGES] : []), ...roots.map(inWork)],
      site_packages: SITE_PACKAGES,
      native_modules: side.nativeModules(roots),
      lists_imports: listsImports,
      startup: trace ? "tracer" : null,
      ...(run.kind === "pytest" ? {} : this.#forSecondRecords(side)),
      ...(isUnittest ? this.#forUnittest(side, modules) : this.#forPytest(modules)),
    };
    const files = [folder(WORK), folder(OUTPUTS), ...side.files(), ...side.dependencies.files];
    for (const [name, path] of aliases) {
      files.push({ path: `${PACKAGES}/${name.replaceAll(".", "/")}`, bytes: utf8(inWork(path)), mode: "120000" });
    }
    if (trace && request.record_version === 2) {
      Object.assign(request, { traced_script: request.module, module: "traced_run", startup: "contact_tracer" });
      files.push(jsonFile("/exf/job/trace.json", this.#tracePlan(side)));
    }
    files.push(jsonFile("/exf/request.json", request));
    const defaults = isUnittest ? { ...VARIABLES, DJANGO_TEST_PROCESSES: "1" } : VARIABLES;
    const env = { ...defaults, ...Object.fromEntries(run.env), PYTHONHASHSEED: String(seed) };
    return { main: "_exf_browser.run", env, files };
  }

  // Returns the job that compiles what every run imports. Python's own start-up gets compiled as that job begins.
  forCommonBytecode(library) {
    const [side] = this.#sides.values();
    const isPytest = this.#predicate.run.kind !== "unittest";
    const paths = side.dependencies.files.map(({ path }) => path).filter((path) => isPytest && PYTEST.test(path));
    const job = this.forBytecode(new Set(paths), { warmsUp: true });
    job.files.push({ path: `${library}/sitecustomize.py`, bytes: utf8("import sys; sys.dont_write_bytecode = False") });
    return job;
  }

  // Returns the job that compiles those of these files that are the same on all sides ([X5]). It runs none of them.
  forBytecode(paths, { warmsUp = false } = {}) {
    const [first, ...others] = Array.from(this.#sides.values(), (side) => {
      const files = [...side.files(), ...side.dependencies.files].filter(({ path }) => paths.has(path));
      return new Map(files.filter(({ mode }) => mode !== "120000").map((file) => [file.path, file]));
    });
    const hasSame = (side, { path, bytes }) => side.has(path) && sameBytes(bytes, side.get(path).bytes);
    const files = Array.from(first.values()).filter((file) => others.every((other) => hasSame(other, file)));
    const standard = Array.from(paths).filter((path) => path.startsWith("/lib/"));
    const sources = [...standard, ...files.map(({ path }) => path)].filter((path) => path.endsWith(".py"));
    const request = jsonFile("/exf/request.json", { sources, warms_up: warmsUp });
    return { main: "_exf_browser.compile", env: {}, files: [...files, request], returnsBytecode: true };
  }

  #forPytest(modules) {
    const { directory, args } = this.#predicate.run;
    return { module: "run_pytest", config: this.#config, directory, args, files: modules };
  }

  #forUnittest(side, modules) {
    const { run, environment } = this.#predicate;
    const label = (path) => moduleName(path, [labelRoot(run), ...environment.import_paths]);
    const doctestModules = run.doctest_modules.filter((path) => modules.includes(path));
    return {
      module: "run_unittest",
      script: run.script,
      arguments: [...run.args, ...filesToLoad(run, modules, side, this.#testFiles(side)).map(label)],
      doctest_names: Object.fromEntries(doctestModules.map((path) => [path, label(path)])),
      changed_files: this.#sides.size > 1 ? Array.from(this.#trial.changedPaths) : [],
    };
  }

  #forSecondRecords(side) {
    const copyOf = (path) => joinPath(parentOf(path), `.exf.${nameOf(path)}.doctests`); // [Y2]
    const changedModules = Array.from(this.#trial.changedPaths).filter((path) => path.endsWith(".py"));
    return {
      record_version: 2,
      test_files: this.#testFiles(side),
      absent_modules: changedModules.filter((path) => !side.tracked.has(path)),
      doctest_copies: Object.fromEntries(this.#predicate.run.doctest_modules.map((path) => [path, copyOf(path)])),
    };
  }

  #testFiles(side) {
    return Array.from(side.tracked).filter((path) => path.endsWith(".py") && this.#trial.isTestFile(path));
  }

  // Returns both versions of each changed file, for the tracer to compare by meaning.
  #tracePlan(side) {
    const other = Array.from(this.#sides.values()).find((each) => each !== side);
    const pythonFiles = [];
    const otherFiles = [];
    for (const path of this.#trial.changedPaths) {
      const own = side.read(path);
      if (own === null || !side.tracked.has(path)) continue;
      if (!isPython(path, own)) otherFiles.push([path, [base64(own), base64(other?.read(path) ?? null)]]);
      else if (other) pythonFiles.push([path, [base64(own), base64(other.read(path))]]);
    }
    return {
      python_files: Object.fromEntries(pythonFiles),
      other_files: Object.fromEntries(otherFiles),
      // Nothing but Python reads files here, and assertions that never passed are not judged.
      watched: [],
      test_modules: {},
      test_functions: [],
    };
  }
}
