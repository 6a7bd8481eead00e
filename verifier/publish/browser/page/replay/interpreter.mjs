// Pyodide and exf's own Python, as they are embedded in the page.

import { unzipSync } from "fflate";

import { embeddedFile, hasEmbeddedFile } from "../embedded.mjs";

// The time of every file: in the past, so that any write shows, and always the same, so that bytecode stays valid.
const FILE_TIME = Date.now() - 60_000;

const embeddedText = (name) => new TextDecoder().decode(embeddedFile(name));

export const hasInterpreter = () => hasEmbeddedFile("pyodide.asm.wasm");

export const interpreterVersion = () => JSON.parse(embeddedText("pyodide-lock.json")).info.python;

// Returns the frame's script, the `runtime` that each worker gets, and the names of the standard library's modules.
export function loadInterpreter() {
  const library = `/lib/python${interpreterVersion().split(".", 2).join(".")}`;
  const standard = Object.entries(unzipSync(embeddedFile("python_stdlib.zip"))).filter(([name]) => !name.endsWith("/"));
  const files = standard.map(([name, bytes]) => ({ path: `${library}/${name}`, bytes }));
  for (const name of embeddedText("replay/modules").split("\n")) {
    files.push({ path: `${library}/site-packages/${name}`, bytes: embeddedFile(`replay/${name}`) });
  }
  return {
    frameScript: embeddedText("replay/frame.js"),
    standardNames: new Set(standard.map(([name]) => name.split(/[/.]/, 1)[0])),
    runtime: {
      worker: embeddedText("replay/worker.js"),
      loader: embeddedFile("pyodide.mjs"),
      core: embeddedFile("pyodide.asm.js"),
      wasm: embeddedFile("pyodide.asm.wasm"),
      lockFile: embeddedText("pyodide-lock.json"),
      fileTime: FILE_TIME,
      library,
      files,
    },
  };
}
