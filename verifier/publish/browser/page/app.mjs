// Ties the form to the verifier. A file is hashed once, and trust is decided again whenever the form changes.

import { Stop } from "../core/stop.mjs";
import { assess, checkIntegrity } from "../core/verify.mjs";
import { element, plural, quoted } from "./dom.mjs";
import { readPolicy } from "./policy.mjs";
import { reportCards } from "./report.mjs";
import { assessmentBanner, banner, stopBanner } from "./status.mjs";

const byId = (id) => document.getElementById(id);

// The latest file: {name, intact, failure}, with neither of the last two while it is being read.
let current = null;

function failureBanner(error) {
  if (error instanceof Stop) return stopBanner(error);
  return banner("cannot-run", "The file could not be checked", quoted(String(error.message)));
}

function show(status, cards = []) {
  byId("status").replaceChildren(status);
  byId("report").replaceChildren(...cards);
}

function showTrustNote({ grants }, faults) {
  const keysOf = (role) => new Set(grants.filter((grant) => grant.role === role).map((grant) => grant.fingerprint));
  const tally = ["author", "witness"].map((role) => plural(keysOf(role).size, `${role} key`)).join(" and ");
  const note = byId("trust-note");
  note.textContent = faults.length ? `${faults.join(" ")} No one is trusted until that is fixed.` : `Read ${tally}.`;
  note.classList.toggle("fault", faults.length > 0);
}

function render() {
  const { policy, faults } = readPolicy(byId("trust"));
  showTrustNote(policy, faults);
  if (current?.failure) show(failureBanner(current.failure));
  if (!current?.intact) return;
  const assessment = assess(current.intact, policy, Math.floor(Date.now() / 1000));
  if (assessment.stop?.status === "rejected") return show(stopBanner(assessment.stop));
  const status = faults.length
    ? banner("untrusted", "Intact, but your trust settings cannot be read", ...faults)
    : assessmentBanner(assessment);
  show(status, reportCards(current.name, current.intact, assessment));
}

async function check(file) {
  const mine = (current = { name: file.name });
  const progress = element("progress", "");
  progress.setAttribute("aria-label", "Share of the file checked");
  byId("chosen").replaceChildren(quoted(file.name), ` (${plural(file.size, "byte")})`);
  show(banner("busy", "Checking…", progress));
  // Each read gives the browser its turn, which keeps the page alive, and is where a newer file ends this check.
  const read = async (offset, length) => {
    if (current !== mine) throw new Error("another file was chosen");
    return new Uint8Array(await file.slice(offset, offset + length).arrayBuffer());
  };
  try {
    mine.intact = await checkIntegrity({ size: file.size, read }, (share) => (progress.value = share));
  } catch (error) {
    mine.failure = error;
  }
  if (current === mine) render();
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) check(target.files[0]);
  target.value = ""; // so that choosing the same file again checks it again
});
byId("trust").addEventListener("input", render);
byId("trust").addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  byId("drop").classList.add("over");
});
document.addEventListener("dragleave", () => byId("drop").classList.remove("over"));
document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  byId("drop").classList.remove("over");
  if (event.dataTransfer.files.length) check(event.dataTransfer.files[0]);
});
render();
