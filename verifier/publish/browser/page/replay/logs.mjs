// Shows the output of a replay's runs as it arrives. It is a stranger's text, and only ever becomes text nodes.

import { element, quoted } from "../dom.mjs";

const TITLES = new Map([["buggy", "On the bug"], ["fixed", "On the fix"]]);
const COLOUR_CODES = /\x1b\[[0-9;]*m/g;
const UNSEEN = /(?![\n\t])[\p{C}\p{Zl}\p{Zp}]/gu;

// Returns the function that adds text to a log. It writes at most once for each frame that the browser draws.
function writerFor(log) {
  let pending = "";
  const flush = () => {
    const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 2;
    log.append(pending.replace(COLOUR_CODES, "").replaceAll("\r", "").replace(UNSEEN, "\ufffd"));
    pending = "";
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  };
  return (text) => {
    if (pending === "") requestAnimationFrame(flush);
    pending += text;
  };
}

// Returns an `element`, and `openLog(side, title)`. A side's first log is open, and the others are folded away.
export function liveLogs() {
  const first = element("div", "pair");
  const others = element("details", "", element("summary", "", "Output of the further runs"));
  const sidesSeen = new Set();
  others.hidden = true;

  function openLog(side, title) {
    const log = element("pre", "log");
    log.tabIndex = 0;
    const block = element("div", "", element("h3", "", `${TITLES.get(side)}, `, quoted(title)), log);
    if (sidesSeen.has(side)) others.hidden = false;
    (sidesSeen.has(side) ? others : first).append(block);
    sidesSeen.add(side);
    return writerFor(log);
  }

  return { element: element("div", "replay-logs", first, others), openLog };
}
