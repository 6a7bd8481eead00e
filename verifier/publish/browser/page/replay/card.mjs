// The card with which a reader replays an exhibit in the browser.

import { Stop } from "../../core/stop.mjs";
import { card, code, element, plural } from "../dom.mjs";
import { CannotRunHere, checkReplayable } from "./cannot_run.mjs";
import { absentWheels } from "./dependencies.mjs";
import { hasInterpreter, interpreterVersion } from "./interpreter.mjs";
import { liveLogs } from "./logs.mjs";
import { cannotRunBanner, refusedBanner, reproducedBanner, stoppedBanner } from "./outcome.mjs";
import { replay } from "./replay.mjs";

const TITLE = "Replay it here";

function button(id, label) {
  return Object.assign(element("button", "button", label), { id, type: "button" });
}

// Returns an `element` in which the reader adds the wheels that a thin exhibit leaves out, and the `files()` so far.
function blobChooser(count) {
  const input = (id, properties) => Object.assign(element("input"), { id, type: "file", ...properties });
  const folder = input("replay-folder", { webkitdirectory: true });
  const files = input("replay-files", { multiple: true });
  const request = `This exhibit leaves out ${plural(count, "wheel")}. A collection or a bag has them in its folder `;
  return {
    element: element(
      "div",
      "replay-blobs",
      element("p", "", request, code("blobs"), ". Nothing is uploaded."),
      element("label", "", "Choose that folder ", folder),
      element("label", "", "or the files themselves ", files),
    ),
    files: () => [...folder.files, ...files.files],
  };
}

function bannerForError(error) {
  if (error instanceof CannotRunHere) return cannotRunBanner(error);
  if (error instanceof Stop && error.status !== "cannot-run") return refusedBanner(error);
  return cannotRunBanner({ need: "browser", message: `This browser could not make the runs: ${error.message}` });
}

// Returns the card for an exhibit whose contents have been checked. The event `discard` on it stops a replay.
export function replayCard(exhibit) {
  try {
    checkReplayable(exhibit.predicate);
  } catch (error) {
    return card(TITLE, bannerForError(error));
  }
  if (!hasInterpreter()) {
    const advice = [code("exf page"), " writes one that has."];
    return card(TITLE, element("p", "", "This copy of the page has no Python. ", ...advice));
  }
  const about =
    `This runs the exhibit’s tests on this page’s own Python ${interpreterVersion()}, ` +
    "which is not the interpreter on record. They run in a sandbox, with no network and no view of your files.";
  const absent = absentWheels(exhibit.predicate, exhibit.intact);
  const chooser = absent.size > 0 ? blobChooser(absent.size) : null;
  const start = button("replay-start", "Run the tests");
  const stop = Object.assign(button("replay-stop", "Stop"), { hidden: true });
  const status = Object.assign(element("div", "replay-status"), { role: "status" });
  const output = element("div");
  const node = card(TITLE, element("p", "", about), chooser?.element, element("p", "", start, stop), status, output);
  let controller = null;

  function showRunning(isRunning) {
    const hadFocus = document.activeElement === start || document.activeElement === stop;
    start.hidden = isRunning;
    stop.hidden = !isRunning;
    if (hadFocus) (isRunning ? stop : start).focus({ preventScroll: true });
  }

  async function run() {
    controller = new AbortController();
    const { signal } = controller;
    const logs = liveLogs();
    const onStep = (text) => status.replaceChildren(element("p", "", `${text}…`));
    output.replaceChildren(logs.element);
    showRunning(true);
    try {
      const addedFiles = chooser?.files() ?? [];
      const result = await replay({ ...exhibit, addedFiles }, { signal, onStep, openLog: logs.openLog });
      status.replaceChildren(reproducedBanner(exhibit.predicate, result));
    } catch (error) {
      status.replaceChildren(signal.aborted ? stoppedBanner() : bannerForError(error));
    }
    controller.abort();
    start.textContent = "Run them again";
    showRunning(false);
  }

  start.addEventListener("click", run);
  stop.addEventListener("click", () => controller.abort());
  node.addEventListener("discard", () => controller?.abort());
  return node;
}
