// The script of a worker, which runs one job on a fresh Python. The job's code can reach everything in here, so the
// frame and the page trust nothing that this sends. Each message is [kind, text].

const BYTECODE = "/exf/bytecode";
const EVENTS = "/exf/events";
const WORK = "/work/";
const MOST_LOG_CHARACTERS = 100_000;
const MOST_LOG_MESSAGES = 20_000;
const EMPTY_ZIP = new Uint8Array([80, 75, 5, 6, ...Array(18).fill(0)]);

const post = postMessage.bind(globalThis);
const send = (kind, text) => post([kind, text]);

onmessage = ({ data }) => {
  onmessage = null;
  run(data.runtime, data.job).catch((error) => send("failed", error?.message ?? JSON.stringify(error)));
};

async function run(runtime, job) {
  const python = await startPython(runtime, job);
  const { FS } = python;
  python.setStdin({ stdin: () => null });
  const log = logWriter();
  python.setStdout({ write: log });
  python.setStderr({ write: log });
  makeEventPipe(FS);
  const given = job.files.filter(({ path }) => path.startsWith(WORK));
  const fingerprints = given.map(({ path }) => fingerprintOf(FS, path));

  send("started", "");
  const status = runMain(python, job.main);
  if (job.returnsBytecode) return post(["bytecode", [...filesBelow(FS, BYTECODE)]]);
  const touched = given.filter(({ path }, index) => fingerprintOf(FS, path) !== fingerprints[index]);
  const changed = touched.filter((file) => !isAsGiven(FS, file));
  const names = (files) => files.map(({ path }) => path.slice(WORK.length));
  send("ended", JSON.stringify({ status, touched: names(touched), changed: names(changed) }));
}

// Returns Pyodide, with all the files in place. It expects to load itself from a server.
async function startPython(runtime, job) {
  const importBytes = (bytes) => import(URL.createObjectURL(new Blob([bytes], { type: "text/javascript" })));
  const originalFetch = fetch;
  // The standard library is among the files, unpacked, so that it can have bytecode.
  globalThis.fetch = async () => new Response(EMPTY_ZIP);
  WebAssembly.instantiateStreaming = async (_, imports) => ({
    module: runtime.wasm,
    instance: await WebAssembly.instantiate(runtime.wasm, imports),
  });
  const [loader] = await Promise.all([importBytes(runtime.loader), importBytes(runtime.core)]);
  const importPath = [job.env.PYTHONPATH, runtime.library].filter(Boolean).join(":");
  const python = await loader.loadPyodide({
    indexURL: "file:///pyodide/",
    lockFileContents: runtime.lockFile,
    env: { ...job.env, PYTHONPATH: importPath, PYTHONPYCACHEPREFIX: BYTECODE, PYTHONINSPECT: "" },
    stderr: (line) => send("log", `${line}\n`), // until Python has started
    fsInit: async (FS) => writeFiles(FS, [...runtime.files, ...job.files], runtime.fileTime),
  });
  globalThis.fetch = originalFetch;
  return python;
}

// A file is {path, bytes, mode}, with git's modes. All get one time in the past.
function writeFiles(FS, files, time) {
  const folders = new Set();
  for (const { path, bytes, mode } of files) {
    const folder = mode === "160000" ? path : path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) FS.mkdirTree(folder);
    folders.add(folder);
    if (mode === "120000") FS.symlink(new TextDecoder().decode(bytes), path);
    if (mode === "120000" || mode === "160000") continue;
    // The tree's bytes are copied, since they are compared afterwards.
    FS.createDataFile(path, null, bytes, true, true, !path.startsWith(WORK));
    FS.chmod(path, mode === "100755" ? 0o755 : 0o644);
    Object.assign(FS.lookupPath(path).node, { atime: time, mtime: time, ctime: time });
  }
}

// Returns the exit status of a module's `main`. `os._exit` ends the interpreter with an error that has the status.
function runMain(python, module) {
  try {
    return python.pyimport(module).main();
  } catch (error) {
    if (Number.isInteger(error?.status)) return error.status;
    throw error;
  }
}

// Returns the `write` of the standard streams. What comes after the limit is dropped.
function logWriter() {
  const decoder = new TextDecoder();
  let characters = 0;
  let messages = 0;
  const hasRoom = () => characters < MOST_LOG_CHARACTERS && messages < MOST_LOG_MESSAGES;
  return (bytes) => {
    if (!hasRoom()) return bytes.length;
    const text = decoder.decode(bytes.slice(0, MOST_LOG_CHARACTERS), { stream: true });
    characters += text.length;
    messages += 1;
    send("log", text);
    if (!hasRoom()) send("log", "\n[The rest of the output is left out.]\n");
    return bytes.length;
  };
}

// Makes the device to which the probe writes its events.
function makeEventPipe(FS) {
  const decoder = new TextDecoder();
  const device = FS.makedev(99, 0);
  FS.registerDevice(device, {
    write(stream, buffer, offset, length) {
      send("events", decoder.decode(buffer.slice(offset, offset + length), { stream: true }));
      return length;
    },
  });
  FS.mkdev(EVENTS, 0o666, device);
}

// Returns a text that changes whenever the file is written to or replaced.
function fingerprintOf(FS, path) {
  try {
    const { ino, mode, size, mtime, ctime } = FS.lstat(path);
    return FS.isDir(mode) ? "folder" : [ino, mode, size, +mtime, +ctime].join();
  } catch {
    return "gone";
  }
}

function isAsGiven(FS, { path, bytes, mode }) {
  try {
    const now = mode === "120000" ? new TextEncoder().encode(FS.readlink(path)) : FS.readFile(path);
    return now.length === bytes.length && now.every((byte, index) => byte === bytes[index]);
  } catch {
    return false;
  }
}

function* filesBelow(FS, folder) {
  for (const name of FS.readdir(folder)) {
    if (name === "." || name === "..") continue;
    const path = `${folder}/${name}`;
    if (FS.isDir(FS.lstat(path).mode)) yield* filesBelow(FS, path);
    else yield { path, bytes: FS.readFile(path) };
  }
}
