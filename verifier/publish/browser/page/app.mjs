// Ties the form to the verifier. A file is hashed once, and trust is decided again whenever the form changes.
// Nothing is decompressed until the exhibit is trusted or the reader asks ([N2]).

import { checkContents } from "../core/contents.mjs";
import { assess, checkIntegrity } from "../core/verify.mjs";
import { caseCards } from "./case/index.mjs";
import { commandCard } from "./command.mjs";
import { byId, element, plural, quoted } from "./dom.mjs";
import { hasLibraries } from "./embedded.mjs";
import { listenForFiles } from "./inputs.mjs";
import { readPolicy } from "./policy.mjs";
import { replayCard } from "./replay/card.mjs";
import { claimHeader, environmentCard, levelOneNote, provenanceCard, signersCard, statementCard } from "./report.mjs";
import { busyBanner, failureBanner, verdictBanner } from "./status.mjs";

// The latest exhibit. It has a `name` and a `file`, and gains the rest as the checks go on:
//   busy      the banner of the check that is running
//   failure   the error that ended a check
//   intact    the result of level 1
//   opened    the result of level 2: {judgement, cards, replay}
let current = null;

// Puts nodes into a part of the page. A node that is there already is left alone, since moving a frame reloads it.
function fill(id, ...nodes) {
  const part = byId(id);
  const wanted = nodes.filter(Boolean);
  const isSame = wanted.length === part.childNodes.length && wanted.every((node, at) => node === part.childNodes[at]);
  if (!isSame) part.replaceChildren(...wanted);
}

function showOnly(banner) {
  for (const id of ["claim", "case", "report"]) fill(id);
  fill("status", banner);
}

function showTrustNote({ grants, revoked }, faults, assessment) {
  const keysOf = (role) => new Set(grants.filter((grant) => grant.role === role).map((grant) => grant.fingerprint));
  const tally = ["author", "witness"].map((role) => plural(keysOf(role).size, `${role} key`));
  let text = `Read ${tally.join(", ")} and ${plural(new Set(revoked).size, "revoked key")}.`;
  if (assessment?.stop?.status === "untrusted") text += ` The exhibit is not trusted: ${assessment.stop.message}.`;
  if (faults.length > 0) text = `${faults.join(" ")} No one is trusted until that is fixed.`;
  byId("trust-note").textContent = text;
  byId("trust-note").classList.toggle("fault", faults.length > 0);
}

function showExhibit(exhibit, view) {
  const { intact, opened, busy, failure } = exhibit;
  const { assessment } = view;
  const { predicate, stop } = assessment;
  const canOpen = hasLibraries() && predicate && !opened && !busy && !failure;
  const onOpen = canOpen && (() => open(exhibit, predicate));
  if (onOpen && !stop) return onOpen();

  const banner = verdictBanner({ ...view, judgement: opened?.judgement, onOpen });
  fill("claim", ...(predicate ? claimHeader(intact, predicate) : []));
  fill("status", failure && failureBanner(failure), busy ?? banner);
  fill("case", ...(opened?.cards ?? []));
  byId("case").classList.toggle("untrusted", Boolean(stop));
  fill(
    "report",
    predicate && !hasLibraries() && levelOneNote(),
    predicate && !opened && statementCard(predicate),
    predicate?.provenance && provenanceCard(predicate.provenance),
    element("div", "pair", predicate && environmentCard(predicate), signersCard(intact, assessment)),
    commandCard({ ...exhibit, ...view }),
  );
}

function render() {
  const { policy, faults } = readPolicy(byId("trust"));
  const now = Math.floor(Date.now() / 1000);
  const assessment = current?.intact && assess(current.intact, policy, now);
  showTrustNote(policy, faults, assessment);
  if (!current) return;
  if (!assessment) return showOnly(current.busy ?? failureBanner(current.failure));
  const rejection = [current.failure, assessment.stop].find((error) => error?.status === "rejected");
  if (rejection) return showOnly(failureBanner(rejection));
  showExhibit(current, { assessment, policy, faults, now });
}

// Runs a check with a bar of its progress. `work` gets a function to call with the fraction that is done.
async function runCheck(exhibit, title, work) {
  const progress = element("progress", "");
  progress.setAttribute("aria-label", "Share of the file checked");
  exhibit.busy = busyBanner(title, progress);
  render();
  try {
    await work((fraction) => (progress.value = fraction || 0));
  } catch (error) {
    exhibit.failure = error;
  }
  exhibit.busy = null;
  if (current === exhibit) render();
}

// Level 2.
async function open(exhibit, predicate) {
  await runCheck(exhibit, "Checking the code and the records…", async (onProgress) => {
    const { file, intact } = exhibit;
    const contents = await checkContents(file, intact, predicate, { onProgress });
    const replay = replayCard({ file, intact, predicate, contents });
    const cards = await caseCards(predicate, contents, replay);
    exhibit.opened = { judgement: contents.judgement, cards, replay };
  });
  // The new cards push the form down, and the browser would follow the box that has the focus.
  if (current === exhibit) byId("exhibit").scrollIntoView();
}

// Level 1.
function check(chosen) {
  // Each read gives the browser its turn, which keeps the page alive, and is where a newer file ends this one's checks.
  const read = async (offset, length) => {
    if (current !== exhibit) throw new Error("another file was chosen");
    return new Uint8Array(await chosen.slice(offset, offset + length).arrayBuffer());
  };
  const exhibit = { name: chosen.name, file: { size: chosen.size, read } };
  current?.opened?.replay.dispatchEvent(new Event("discard"));
  current = exhibit;
  document.body.classList.add("has-file");
  byId("chosen").replaceChildren(quoted(chosen.name), ` (${plural(chosen.size, "byte")})`);
  runCheck(exhibit, "Checking…", async (onProgress) => {
    exhibit.intact = await checkIntegrity(exhibit.file, onProgress);
  });
}

listenForFiles(check);
byId("trust").addEventListener("input", render);
byId("trust").addEventListener("submit", (event) => event.preventDefault());
render();
