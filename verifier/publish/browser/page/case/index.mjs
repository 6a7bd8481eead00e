// The cards of an opened exhibit, in the order of a case file. They are made from the bytes that level 2 has checked.

import { element, withId } from "../dom.mjs";
import { basisCard, waiversCard } from "./basis.mjs";
import { flipCards } from "./flip.mjs";
import { missionCards } from "./mission.mjs";

const KINDS = { flip: flipCards, mission: missionCards };

// `replay` is the card that offers a replay.
export async function caseCards({ claim, source, provenance }, contents, replay) {
  const caution = element(
    "p", "caution",
    "You do not trust this signer. A replay runs their code, which can pretend to fail and to pass.",
  );
  const [runs, ...changes] = await KINDS[claim.kind](claim, contents, provenance);
  return [
    claim.waivers?.length > 0 && waiversCard(claim, contents),
    basisCard(claim, source, contents),
    runs,
    withId("replay", element("div", "", caution, replay)),
    ...changes,
  ];
}
