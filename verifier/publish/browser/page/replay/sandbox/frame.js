// The script of the sandboxed frame, whose origin is opaque. It starts a worker for each job, and passes a worker's
// messages on to the page only if they are pairs of strings, and only up to a limit. No stranger's code runs here.

const MOST_MESSAGES = 200_000;
const MOST_CHARACTERS = 32 * 2 ** 20;

// The page's first message brings a port. The answer on it is null, or else says why nothing can run.
onmessage = ({ source, data, ports: [page] }) => {
  if (source !== parent) return;
  onmessage = null;
  serve(data, page).then(() => page.postMessage(null), (error) => page.postMessage(String(error)));
};

// `runtime` has the worker's script, Pyodide, and the files that every job gets.
async function serve(runtime, page) {
  const script = URL.createObjectURL(new Blob([runtime.worker], { type: "text/javascript" }));
  const policy = globalThis.trustedTypes?.createPolicy("exf-replay", { createScriptURL: () => script });
  const address = policy ? policy.createScriptURL("") : script;
  // Compiled once, so that later jobs start with the code that the browser has optimised meanwhile.
  const shared = { ...runtime, wasm: await WebAssembly.compile(runtime.wasm) };
  page.onmessage = ({ data, ports }) => start(new Worker(address), shared, data, ports[0]);
}

// Runs one job. Any message from the page on the job's port ends the worker.
function start(worker, runtime, job, port) {
  let messages = 0;
  let characters = 0;
  const end = (...lastMessage) => {
    worker.onmessage = null;
    worker.terminate();
    port.postMessage(lastMessage);
    port.close();
  };
  port.onmessage = () => end("failed", "stopped");
  worker.onerror = () => end("failed", "the worker met an error");
  worker.onmessage = ({ data }) => {
    const [kind, text] = Array.isArray(data) ? data : [];
    if (job.returnsBytecode && kind === "bytecode") return end(kind, text);
    if (typeof kind !== "string" || typeof text !== "string") return end("failed", "the worker sent no message");
    messages += 1;
    characters += kind.length + text.length;
    if (messages > MOST_MESSAGES || characters > MOST_CHARACTERS) return end("failed", "it sent too much");
    if (kind === "ended" || kind === "failed") return end(kind, text);
    port.postMessage([kind, text]);
  };
  worker.postMessage({ runtime, job });
}
