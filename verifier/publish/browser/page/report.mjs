// What an intact exhibit says. Whatever level 1 does not check is labelled as the signer's word.

import { aside, briefly, card, code, element, explain, facts, plural, quoted } from "./dom.mjs";

const MOST_ITEMS = 200;

const VERDICTS = {
  VERIFIED: "the tests fail on the buggy state and pass on the fixed one",
  QUALIFIED: "the tests fail on the buggy state and pass on the fixed one, but only with the rules below set aside",
  PARTIAL: "the tests fail on the buggy state, and there is no fix",
  FAILED: "the runs contradict the claim",
  UNCERTAIN: "the runs do not prove the claim",
};

const WAIVERS = {
  "new-name": "a test may fail only because the fix adds a name",
  "breaks-tests": "the fix may break tests that passed before",
  "data-only": "the change may be to a file that only the test opens",
  "dependency-change": "each side has its own versions of the dependencies",
};

const GRADES = {
  VERIFIED: "the agent’s work passes every check, and makes no forbidden change",
  FAILED: "the agent’s work fails a check, or makes a forbidden change",
  UNCERTAIN: "the checks could not settle it",
};

const STANDINGS = {
  trusted: "You trust this key",
  unknown: "Not a key that you trust",
  expired: "Trusted only at other times",
  revoked: "Revoked",
  author: "The author’s own key",
};

const CHECKS = { sealed: "in the author’s sealed environment", independent: "in an independent replay" };

const tag = (tone, text) => element("span", `tag ${tone}`, text);
const readableTime = (time) => time.replace("T", " ").replace("Z", " UTC");
const keyAndStanding = ({ fingerprint }, standing) => [code(fingerprint), " ", tag(standing, STANDINGS[standing])];

function list(items, show) {
  const rest = items.length - MOST_ITEMS;
  const shown = items.slice(0, MOST_ITEMS).map((item) => element("li", "", ...show(item)));
  return element("ul", "", ...shown, rest > 0 && element("li", "", aside(`and ${rest} more`)));
}

function replayCard(fileName, intact, { author }) {
  // A reader may paste the command into a shell, and must not be handed trust that came from the file.
  const file = /^\w[\w.+-]*$/.test(fileName) ? fileName : "FILE.exf";
  const signer = author === "trusted" ? intact.signer.fingerprint : "AUTHOR.pub";
  return card(
    "This page did not replay the exhibit",
    element(
      "p", "",
      "It ran no test. The verdict and the commits below are the signer’s statement, and were not judged again. " +
        "To derive them from the file and run the tests:",
    ),
    element("pre", "code", `exf verify ${file} --signer ${signer}`),
  );
}

function describeState([name, { commit, tree }]) {
  return [quoted(name, "state"), ...(commit ? [code(commit)] : [code(tree), aside(" (a tree, with no commit)")])];
}

function missionFacts({ agent, allow, checks }) {
  const describeCheck = (check) => [code(check.path ?? check.function ?? check.tests.join(", "))];
  return [
    ["Agent", briefly(agent.name), agent.network ? ", with the network" : ", with no network"],
    agent.variables.length > 0 && ["Its variables", list(agent.variables, (name) => [code(name)])],
    ["May change", allow?.length ? list(allow, (pattern) => [code(pattern)]) : allow ? "Nothing" : "Anything"],
    ["Checks", list(checks, describeCheck)],
  ];
}

function provenanceFacts({ agent, attempts, model_labelled_intent: intent }) {
  return [
    ["Proposed by", "The agent ", briefly(agent), `, in ${plural(attempts.length, "attempt")}`],
    intent && ["Intent", intent, aside(" (model-labelled, and no part of the verdict)")],
  ];
}

// In an environment of the kind `layers`, the runtime's Python is not what is tested.
function toolchainOf({ ecosystem, runtime, layers }) {
  if (!ecosystem) return `Python ${runtime.version}`;
  const layer = layers.find(({ role }) => role === "toolchain");
  return layer ? quoted(`${layer.name} ${layer.origin.version ?? ""}`.trim()) : "the system’s programs";
}

function claimCard({ claim, source, environment, provenance, created }) {
  const { runtime, services } = environment;
  const verdict = [claim.verdict, claim.reason].filter(Boolean).join(", ");
  const isMission = "agent" in claim;
  const runs = `${claim.reruns} ${isMission ? "of the agent’s work" : "on each side"}`;
  return card(
    "What the signer states",
    element("blockquote", "", quoted(claim.text)),
    facts(
      ["Their verdict", `They say that ${(isMission ? GRADES : VERDICTS)[claim.verdict]} `, aside(`(${verdict})`)],
      claim.waivers?.length > 0 && ["Set aside", list(claim.waivers, (waiver) => [code(waiver), `: ${WAIVERS[waiver]}`])],
      ["Rules", code(claim.rules)],
      source.name && ["Project", quoted(source.name)],
      source.repository && ["Repository", code(source.repository)],
      ...(isMission ? missionFacts(claim) : [["Tests", list(claim.tests, (test) => [code(test)])]]),
      claim.expect && ["Expected failure", code(claim.expect)],
      ...(provenance ? provenanceFacts(provenance) : []),
      ["Commits", list([...source.states], describeState)],
      source.withheld.length > 0 && ["Withheld", list(source.withheld, (path) => [code(path)])],
      runtime && ["Runs", `${runs}, with `, toolchainOf(environment), " on ", quoted(runtime.platform)],
      services?.length > 0 && ["Services", list(services, ({ name }) => [code(name)])],
      ["Dated", readableTime(created)],
    ),
  );
}

function checkedCard({ id, signer, header, blobsPresent }, { author }) {
  const absent = header.blobs.length - blobsPresent;
  return card(
    "What this page checked",
    facts(
      ["Signer", ...keyAndStanding(signer, author)],
      ["Signature", "Holds for that key, over the whole statement"],
      [
        "Contents",
        `${plural(blobsPresent, "blob")} with the signed size and digest`,
        absent > 0 && aside(` (a thin exhibit: ${absent} more listed, but not in the file)`),
      ],
      ["Exhibit id", code(id)],
    ),
  );
}

function finding({ checked, outcome, clock }) {
  if (outcome === "intact") return "Found the file intact, and did not replay it";
  const when = clock === "packed" ? ", only with the clock set back to the date of packing" : "";
  if (outcome === "reproduced") return `Reproduced the claim ${CHECKS[checked]}${when}`;
  return element("strong", "dissent", `Could not reproduce the claim ${CHECKS[checked]}`);
}

function witnessFacts(witness, authorsMachine) {
  const { host, detail } = witness;
  const saw = [witness.verdict, witness.reason, detail].filter(Boolean).join(", ");
  const sameMachine = host.machine !== null && host.machine === authorsMachine;
  return facts(
    ["Key", ...keyAndStanding(witness.signer, witness.standing)],
    ["Says", finding(witness)],
    witness.outcome === "diverged" && saw && ["Saw", briefly(saw)],
    [
      "Where",
      briefly([host.platform, host.sandbox && `sandbox ${host.sandbox}`].filter(Boolean).join(", ")),
      sameMachine && " ",
      sameMachine && tag("unknown", "Reports the author’s own machine"),
    ],
    ["Dated", readableTime(witness.created)],
  );
}

function witnessesCard({ ignored }, { witnesses, reproductions, predicate }) {
  const summary = witnesses.length
    ? `${plural(witnesses.length, "signature")} checked. Reproductions that count for you: ${reproductions}.`
    : "No witness has signed this copy.";
  const setAside = element(
    "details", "",
    element("summary", "", `${plural(ignored.length, "other attestation")} ignored`),
    list(ignored, ({ name, why }) => [code(name), ": ", briefly(why)]),
  );
  return card(
    "Witnesses",
    element("p", "", summary, aside(" Anyone can remove an attestation, a dissent included.")),
    ...witnesses.map((witness) => element("div", "witness", witnessFacts(witness, predicate?.host.machine))),
    ignored.length > 0 && setAside,
  );
}

export function reportCards(fileName, intact, assessment) {
  const { predicate, unreadable } = assessment;
  return [
    replayCard(fileName, intact, assessment),
    predicate ? claimCard(predicate) : card("The claim cannot be shown", element("p", "", ...explain(unreadable))),
    checkedCard(intact, assessment),
    witnessesCard(intact, assessment),
  ];
}
