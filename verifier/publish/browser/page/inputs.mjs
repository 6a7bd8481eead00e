// Files that the reader chooses or drops: an exhibit anywhere on the page, and keys on the box that is to hold them.

import { byId, quoted } from "./dom.mjs";
import { isKeyFile, readKeyFile, UnusableFile } from "./key_files.mjs";

const isNamedAsExhibit = (file) => /\.exf$/i.test(file.name);
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

// Adds the keys in files to a box. What the box held stays.
async function addKeys(group, files) {
  const box = group.querySelector("textarea");
  const refusals = [];
  for (const file of files) {
    try {
      const lines = await readKeyFile(file);
      box.value = `${box.value.trim()}\n${lines}\n`.trimStart();
    } catch (error) {
      const why = error instanceof UnusableFile ? error.message : "could not be read";
      refusals.push(quoted(file.name), ` ${why}. `);
    }
  }
  group.querySelector(".fault").replaceChildren(...refusals);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

// Opens the exhibit among some files. A key is never taken from here: it may have come with the exhibit.
async function openExhibit(files, onExhibit) {
  const file = files.find(isNamedAsExhibit) ?? files[0];
  const note = byId("file-note");
  note.replaceChildren();
  if (!isNamedAsExhibit(file) && (await isKeyFile(file).catch(() => false))) {
    note.append(quoted(file.name), " holds a key, and is no exhibit. A public key goes on a box of “Whom you trust”.");
    return;
  }
  if (files.length > 1) note.append("One file is checked at a time, and the others were left out.");
  onExhibit(file);
}

function highlight(target) {
  document.querySelector(".over")?.classList.remove("over");
  target?.classList.add("over");
}

// Calls `onExhibit` with each exhibit that the reader gives.
export function listenForFiles(onExhibit) {
  const keyGroupOf = (event) => event.target.closest?.(".keys");
  const take = (group, files) => {
    if (files.length === 0) return;
    if (group && !files.some(isNamedAsExhibit)) addKeys(group, files);
    else openExhibit(files, onExhibit);
  };
  for (const input of document.querySelectorAll("input[type=file]")) {
    input.addEventListener("change", (event) => {
      take(keyGroupOf(event), Array.from(input.files));
      input.value = ""; // so that choosing the same file again reads it again
    });
  }
  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    highlight(keyGroupOf(event) ?? byId("drop"));
  });
  document.addEventListener("dragleave", () => highlight(null));
  document.addEventListener("drop", (event) => {
    highlight(null);
    const isForReplay = event.target.matches?.("#replay input"); // that field takes its own files
    if (!carriesFiles(event) || isForReplay) return;
    event.preventDefault();
    take(keyGroupOf(event), Array.from(event.dataTransfer.files));
  });
}
