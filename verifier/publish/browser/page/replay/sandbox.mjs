// The page's side of the sandbox: a frame with an opaque origin, in which each job gets a new worker ([X4], [X9]).

// The frame inherits the page's policy as well. This one keeps the network out whatever that one may come to allow.
const FRAME_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' blob:; worker-src blob:";

export const MOST_RUN_SECONDS = 300;
const MOST_LOG_CHARACTERS = 250_000; // more than an honest worker sends
const MOST_WORKERS = 4;

let trustedTypesPolicy;

// Returns the frame's document, which holds nothing of the exhibit's, in the type that the page's policy demands.
function frameDocument(script) {
  const html = `<meta http-equiv="Content-Security-Policy" content="${FRAME_POLICY}"><script>${script}</script>`;
  trustedTypesPolicy ??= globalThis.trustedTypes?.createPolicy("exf-replay", { createHTML: () => html });
  return trustedTypesPolicy ? trustedTypesPolicy.createHTML("") : html;
}

export class Sandbox {
  #signal;
  #connected;
  #freeWorkers = Math.min(navigator.hardwareConcurrency, MOST_WORKERS);
  #waiting = [];

  // Aborting `signal` removes the frame, which ends every worker, and makes each unfinished job throw.
  constructor({ frameScript, runtime }, signal) {
    this.#signal = signal;
    const frame = document.createElement("iframe");
    frame.setAttribute("sandbox", "allow-scripts");
    frame.hidden = true;
    frame.srcdoc = frameDocument(frameScript);
    this.#connected = new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data: problem }) => (problem ? reject(new Error(problem)) : resolve(port1));
      frame.onload = () => frame.contentWindow.postMessage(runtime, "*", [port2]);
      signal.addEventListener("abort", () => reject(signal.reason));
    });
    signal.addEventListener("abort", () => frame.remove());
    document.body.append(frame);
  }

  // Runs a job once a worker is free. Returns its `events`, and how it ended: `ended` has the worker's last word,
  // `timedOut` says that a step outlasted `stepSeconds`, and `ceiling` names a limit of the browser's or the page's.
  // All of it is a stranger's data. `seconds()` gives the time for the whole job, and is asked as the job starts.
  async run(job, { stepSeconds = MOST_RUN_SECONDS, seconds = () => MOST_RUN_SECONDS, onLog = () => {} } = {}) {
    const frame = await this.#connected;
    if (this.#freeWorkers === 0) await new Promise((resolve) => this.#waiting.push(resolve));
    else this.#freeWorkers -= 1;
    try {
      this.#signal.throwIfAborted();
      return await this.#watch(frame, job, { stepSeconds, seconds: Math.min(seconds(), MOST_RUN_SECONDS), onLog });
    } finally {
      if (this.#waiting.length > 0) this.#waiting.shift()();
      else this.#freeWorkers += 1;
    }
  }

  #watch(frame, job, { stepSeconds, seconds, onLog }) {
    const { port1: port, port2 } = new MessageChannel();
    const { promise, resolve, reject } = Promise.withResolvers();
    const events = [];
    let logCharacters = 0;
    let stepTimer;
    const finish = (ending) => resolve({ events: events.join(""), ...ending });
    const runTimer = setTimeout(finish, 1000 * seconds, { ceiling: `it took more than ${Math.round(seconds)} s` });
    const abort = () => reject(this.#signal.reason);

    port.onmessage = ({ data: [kind, content] }) => {
      if (kind === "ended") finish({ ended: content });
      if (kind === "bytecode") finish({ bytecode: content });
      if (kind === "failed") finish({ ceiling: content.slice(0, 300) });
      if (kind === "events") events.push(content);
      if (kind === "log" && logCharacters < MOST_LOG_CHARACTERS) {
        onLog(content.slice(0, MOST_LOG_CHARACTERS - logCharacters));
        logCharacters += content.length;
      }
      if (kind === "started" || kind === "events") {
        clearTimeout(stepTimer);
        stepTimer = setTimeout(finish, 1000 * stepSeconds, { timedOut: true });
      }
    };
    this.#signal.addEventListener("abort", abort);
    frame.postMessage(job, [port2]);
    return promise.finally(() => {
      clearTimeout(runTimer);
      clearTimeout(stepTimer);
      this.#signal.removeEventListener("abort", abort);
      port.onmessage = null;
      port.postMessage("stop");
    });
  }
}
