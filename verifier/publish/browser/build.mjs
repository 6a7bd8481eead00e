// Writes verify.html from page/ and core/: `npm install`, then `node build.mjs [OUTPUT]`.
// The page holds only this project's code. `exf page` adds the packages of embedded.json to it.

import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const readText = (path) => readFile(here(path), "utf8");

const { libraries } = JSON.parse(await readText("embedded.json"));

// Returns a module that exports what a library does, by reading the variable that the library's script sets.
async function moduleFor({ name, variable }) {
  const names = Object.keys(await import(name)).filter((each) => each !== "default");
  const lines = names.map((each) => `export const ${each} = /* @__PURE__ */ exported("${each}");`);
  return [`const exported = (name) => globalThis.${variable}?.[name];`, ...lines].join("\n");
}

const librariesAsVariables = {
  name: "libraries-as-variables",
  setup(bundler) {
    for (const library of libraries) {
      const filter = new RegExp(`^${library.name}$`);
      bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: "library" }));
      bundler.onLoad({ filter, namespace: "library" }, async () => ({ contents: await moduleFor(library) }));
    }
  },
};

// Returns a module or a style sheet with all that it imports, since a page opened from file:// cannot import.
async function bundle(entry) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: here("."),
    entryPoints: [entry],
    bundle: true,
    format: "esm",
    charset: "utf8",
    plugins: [librariesAsVariables],
    metafile: true,
    write: false,
  });
  const foreign = Object.keys(metafile.inputs).find((path) => path.includes("node_modules"));
  if (foreign) throw new Error(`${foreign} is not this project's code: list its package in embedded.json`);
  return `\n${outputFiles[0].text}`;
}

const hashSource = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

// Returns the content security policy, which allows only these scripts and this style, and no connection.
function policyFor(scripts, style) {
  return [
    "default-src 'none'",
    `script-src ${scripts.map(hashSource).join(" ")}`,
    `style-src ${hashSource(style)}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");
}

const script = await bundle("page/app.mjs");
const style = await bundle("page/style.css");
const libraryScripts = await Promise.all(libraries.map((each) => readText(`node_modules/${each.name}/${each.script}`)));
const parts = { policy: policyFor([script, ...libraryScripts], style), style, script };
const template = await readText("page/template.html");
const page = template.replace(/\$(policy|style|script)\b/g, (_, name) => parts[name]);
await writeFile(process.argv[2] ?? here("verify.html"), page);
