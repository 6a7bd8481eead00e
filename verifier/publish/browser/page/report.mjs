// What the signed statement and the attestations say, which needs nothing to be decompressed.

import {
  aside, briefly, code, element, facts, folded, list, paragraph, passage, plural, quoted, section, tag, withId,
} from "./dom.mjs";

const MOST_TITLE_CHARACTERS = 200;

export const WAIVERS = {
  "new-name": "a test may fail only because the fix adds a name",
  "breaks-tests": "the fix may break tests that passed before",
  "data-only": "the change may be to a file that only the test opens",
  "dependency-change": "each side has its own versions of the dependencies",
};

const STANDINGS = {
  trusted: ["trusted", "You trust this key"],
  unknown: ["doubt", "Not a key that you trust"],
  expired: ["doubt", "Trusted only at other times"],
  revoked: ["bad", "Revoked"],
  author: ["doubt", "The author’s own key"],
};

const CHECKS = { sealed: "in the author’s sealed environment", independent: "in an independent replay" };

const readableTime = (time) => time.replace("T", " ").replace("Z", " UTC");
const codeList = (texts) => list(texts, (text) => [code(text)]);
const keyAndStanding = (key, standing) => [tag(...STANDINGS[standing]), element("div", "", code(key.fingerprint))];

// The claim in the signer's words: its first line as the title, and the rest below.
export function claimHeader({ id }, { claim, source }) {
  const [title, ...more] = claim.text.trim().split(/\r?\n/);
  const rest = more.join("\n").trim();
  const what = claim.kind === "mission" ? "The mission" : "The claim";
  const project = source.name ? [quoted(source.name, "", 80), " · "] : [];
  return [
    element("p", "eyebrow", `${what} · `, ...project, code(id.slice(0, 16))),
    element("h1", "", title ? passage(title, MOST_TITLE_CHARACTERS) : "An exhibit with no claim in words"),
    rest ? element("blockquote", "", passage(rest)) : "",
  ];
}

export const labelOfCheck = (check) => check.path ?? check.function ?? check.tests.join(", ");

export function agentFacts({ agent, allow, hidden }) {
  const allowed = allow === null ? "Anything" : "Nothing";
  return [
    ["Agent", briefly(agent.name), agent.network ? ", with the network" : ", with no network"],
    agent.variables.length > 0 && ["Its variables", codeList(agent.variables)],
    ["May change", allow?.length ? codeList(allow) : allowed],
    hidden.length > 0 && ["Hidden from it", codeList(hidden)],
  ];
}

function describeState([name, { commit, tree }]) {
  return [quoted(name, "state"), code(commit ?? tree), !commit && aside(" (a tree, with no commit)")];
}

// What stands in for the case while the exhibit is not opened.
export function statementCard({ claim, source }) {
  const isMission = claim.kind === "mission";
  const describeWaiver = (waiver) => [code(waiver), `: ${WAIVERS[waiver]}`];
  return section(
    "statement", "What the signer states", "their word, which was not judged again",
    facts(
      ["Rules", code(claim.rules)],
      claim.waivers?.length > 0 && ["Set aside", list(claim.waivers, describeWaiver)],
      ...(isMission ? agentFacts(claim) : []),
      isMission ? ["Checks", codeList(claim.checks.map(labelOfCheck))] : ["Tests", codeList(claim.tests)],
      claim.expect && ["Expected failure", code(claim.expect)],
      ["Commits", list([...source.states], describeState)],
      source.withheld.length > 0 && ["Withheld", codeList(source.withheld)],
    ),
  );
}

export function provenanceCard({ agent, attempts, network, model_labelled_intent: intent, review_base: base }) {
  const describeAttempt = ({ reason }) => (reason === null ? ["admitted"] : ["refused: ", briefly(reason)]);
  return section(
    "provenance", "An agent proposed the test", "the author’s word; no part of the verdict",
    facts(
      base && ["Review", "A regression: the buggy side is a branch, and the fixed side its base, ", code(base)],
      ["Agent", briefly(agent), network ? ", with the network" : ", with no network"],
      ["Attempts", list(attempts, describeAttempt, 20)],
      intent && ["Intent", intent, " ", tag("doubt", "model-labelled")],
    ),
  );
}

// In an environment of the kind `layers`, the runtime's Python is not what is tested.
function toolchainOf({ ecosystem, runtime, layers }) {
  if (!ecosystem) return `Python ${runtime.version}`;
  const layer = layers.find(({ role }) => role === "toolchain");
  return layer ? briefly(`${layer.name} ${layer.origin.version ?? ""}`.trim()) : "The system’s programs";
}

function wheelList(wheels) {
  const describe = ({ filename, built }) => [filename.split("-", 2).join(" "), built && aside(" built by the author")];
  const items = Object.assign(list(wheels, describe), { className: "wheels" });
  return folded(plural(wheels.length, "package"), items, { open: wheels.length <= 12 });
}

export function environmentCard({ environment, run, source, host, created, producer }) {
  const { runtime, services, wheels, buggy_wheels: buggyWheels, dependencies } = environment;
  const toolchain = runtime ? [toolchainOf(environment), " on ", quoted(runtime.platform)] : ["None: nothing ran"];
  return section(
    "environment", "Environment", "the author’s word",
    facts(
      ["Toolchain", ...toolchain],
      ["Runner", code(run.kind)],
      services?.length > 0 && ["Services", codeList(services.map(({ name }) => name))],
      host.sandbox && ["Sandbox", briefly(host.sandbox)],
      source.repository && ["Repository", code(source.repository)],
      ["Packed", `${readableTime(created)} by `, briefly(producer)],
      dependencies && ["Packages", plural(dependencies.count, "package")],
      wheels?.length > 0 && ["Packages", wheelList(wheels)],
      buggyWheels && ["Before the fix", wheelList(buggyWheels)],
    ),
  );
}

function finding({ checked, outcome, clock, emulated }) {
  if (outcome === "intact") return "Found the file intact, and did not replay it";
  const when = clock === "packed" ? ", only with the clock set back to the date of packing" : "";
  const how = emulated ? `${CHECKS[checked]}, by emulation` : CHECKS[checked];
  if (outcome === "reproduced") return `Reproduced the claim ${how}${when}`;
  return element("strong", "minus", `Could not reproduce the claim ${how}`);
}

function witnessFacts(witness, authorsMachine) {
  const { host, detail } = witness;
  const saw = [witness.verdict, witness.reason, detail].filter(Boolean).join(", ");
  const sameMachine = host.machine !== null && host.machine === authorsMachine;
  return facts(
    ["Witness", ...keyAndStanding(witness.signer, witness.standing)],
    ["Says", finding(witness)],
    witness.outcome === "diverged" && saw && ["Saw", briefly(saw)],
    [
      "Where",
      briefly([host.platform, host.sandbox && `sandbox ${host.sandbox}`].filter(Boolean).join(", ")),
      sameMachine && " ",
      sameMachine && tag("doubt", "Reports the author’s own machine"),
    ],
    ["Dated", readableTime(witness.created)],
  );
}

export function signersCard(intact, { author, witnesses, reproductions, predicate }) {
  const { id, signer, header, blobsPresent, ignored, uncheckedTokens } = intact;
  const absent = header.blobs.length - blobsPresent;
  const thin = absent > 0 && aside(` (a thin exhibit: ${absent} more listed, but not in the file)`);
  const tally = `${plural(witnesses.length, "signature")} checked. Trusted reproductions: ${reproductions}.`;
  const caution = aside(" Anyone can remove one, a dissent included.");
  const ignoredList = list(ignored, ({ name, why }) => [code(name), ": ", briefly(why)]);
  return section(
    "signers", "Signer and witnesses", "",
    facts(
      ["Exhibit", code(id)],
      predicate?.cites.length > 0 && ["Cites", codeList(predicate.cites)],
      ["Signer", ...keyAndStanding(signer, author)],
      ["Contents", `${plural(blobsPresent, "blob")} with the signed size and digest`, thin],
      uncheckedTokens > 0 && [
        "Dated",
        `${plural(uncheckedTokens, "time-stamp token")}, which this page does not check. `,
        code("exf verify --tsa-root CERT"), " does.",
      ],
      ["Witnesses", witnesses.length ? tally : "None in this copy.", caution],
    ),
    ...witnesses.map((witness) => element("div", "witness", witnessFacts(witness, predicate?.host.machine))),
    ignored.length > 0 && folded(`${plural(ignored.length, "other attestation")} ignored`, ignoredList),
  );
}

export function levelOneNote() {
  const note = paragraph(
    "This copy of the page checks signatures and digests only. ", code("exf page -o FILE"),
    " writes the complete one, which also judges the runs, shows the logs and the fix, and can replay.",
  );
  return withId("level-one", element("section", "card", note));
}
