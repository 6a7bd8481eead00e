"""The README of a bag, for a reviewer: what is claimed, what to type, and how long it takes."""

import math

from exhibit_format.version import PRODUCER
from verifier.publish.export.catalog import Catalog, Entry, verdicts_text
from verifier.publish.export.inventory import Inventory
from verifier.publish.export.markdown import literal
from verifier.support.wording import accept_options, counted, size_text

_MEANINGS = {
    "VERIFIED": "the recorded runs bear the claim out. For a fix (kind `flip`), the named tests fail the same way on "
    "every run of the buggy code, and pass on every run of the fixed code",
    "QUALIFIED": "the named tests fail before the fix and pass after it, but the author waived a rule. `exf verify` "
    "says what each waiver set aside",
    "PARTIAL": "the named tests fail as stated, and there is no fix",
    "FAILED": "the recorded runs are stable evidence against the stated goal",
    "UNCERTAIN": "the recorded runs prove nothing. `exf verify` reports these as not proven, and exits with 1",
}
_BASIC_PAGE = "It checks the signature and digests, and runs no test."
_REPLAY_PAGE = (
    "It checks the file, and shows the logs, the fix and the test. It can also replay a test in pure Python, for\n"
    "which it asks for the folder `data/collection/blobs`."
)
_TEXT = """\
# {title}

This is a BagIt bag with {count} ({size}), made by {producer}.
An exhibit is a signed record of source code, its tests, their runs and the environment that they ran in.

## What is claimed

{meanings}

A change of outcome shows that behaviour changed, not that it was a bug. Each claim's wording is its author's.
The table at the end lists them all.

## What to type

Install `exf` (the Python package `exhibit-format`, which needs Python 3.11 or later). After that, no step uses the
network. In the folder that holds this file:

```sh
sha256sum --check --quiet manifest-sha256.txt
{verify} --no-replay
{replay}```

The first line checks the copy. The second checks signatures and digests, and judges the recorded runs again.
{outcome}

With nothing installed, open `data/verify.html` in a browser and give it a file from `data/collection/members`.
{page}

## How long it takes

{duration}

## Whom you are trusting

**The keys in `data/keys` give no trust by themselves**, and nor do the fingerprints here: whoever could alter this bag
could replace them too. Compare them, and the id of the index, with a source of your own, such as the paper.

| | |
|---|---|
| Index | `{index}` |
{keys}

## What is here

| Path | Contents |
|---|---|
| `data/collection` | the signed index, the exhibits, and one copy of each toolchain and dependency |
| `data/exhibits.json` | each exhibit's claim, run time, timestamps and SWHIDs, which may not be archived |
| `data/CITATION.cff`, `data/datacite.json`, `data/ro-crate-metadata.json` | how to cite and catalogue it |

The source code, toolchains and dependencies keep their own licences.

## The exhibits

| Name | Kind | Verdict | Recorded runs | Claim | Rules | Waivers | Concerns |
|---|---|---|---|---|---|---|---|
{rows}
"""
_REPLAYED = """\
The third runs every test again in a sandbox, which needs {platforms} with bubblewrap or Docker; `exf doctor` says
what is missing. The last replays the quickest exhibit alone. Each exits with 0 if all that it checked holds."""
_RECORDS_ONLY = "This collection holds records only, and no environment, so nothing can be replayed from it."


def reviewers_guide(title: str, inventory: Inventory, catalog: Catalog, *, with_replay_page: bool) -> str:
    """Return the bag's README, which tells a reviewer how to check it and how long that takes."""
    collection = inventory.collection
    entries = catalog.entries
    verdicts = inventory.verdicts
    signers = sorted(key.fingerprint for key in {collection.curator, *catalog.authors})
    options = "".join(f" --signer {each}" for each in signers)
    options += "".join(f" {word}" for word in accept_options(verdicts))
    verify = f"exf verify data/collection{options}"
    quickest = min(entries, key=lambda entry: (entry.verdict != "VERIFIED", entry.seconds))
    replay = f"{verify}\nexf verify data/collection/members/{quickest.id}.exf{options}\n"
    platforms = literal(" and ".join(sorted({entry.platform for entry in entries if entry.platform})) or "Linux")
    roles = {"Curator": {collection.curator}, "Author": catalog.authors, "Witness": catalog.witnesses}
    return _TEXT.format(
        title=literal(title),
        count=counted(len(entries), "exhibit"),
        size=f"{verdicts_text(verdicts)}; {size_text(sum(item.size for item in inventory.items))}",
        producer=PRODUCER,
        meanings="\n".join(f"- `{name}` ({count:,}): {_MEANINGS[name]}." for name, count in verdicts.most_common()),
        verify=verify,
        replay="" if collection.records_only else replay,
        outcome=_RECORDS_ONLY if collection.records_only else _REPLAYED.format(platforms=platforms),
        page=_REPLAY_PAGE if with_replay_page else _BASIC_PAGE,
        duration=_duration(catalog, quickest.seconds),
        index=collection.index_id,
        keys="\n".join(
            f"| {role} | `{each}` |" for role, keys in roles.items() for each in sorted(k.fingerprint for k in keys)
        ),
        rows="\n".join(map(_row, entries)),
    )


def _row(entry: Entry) -> str:
    verdict = entry.verdict
    if entry.withheld_files:
        verdict += f", with {counted(entry.withheld_files, 'file')} withheld"
    cells = [literal(entry.label), entry.kind, verdict, _time(entry.seconds), literal(entry.claim)]
    cells += [entry.rules, ", ".join(entry.waivers), ", ".join(entry.concern_codes)]
    return f"| {' | '.join(cells)} |"


def _duration(catalog: Catalog, quickest: float) -> str:
    seconds = [entry.seconds for entry in catalog.entries]
    return (
        f"The recorded runs took {_time(sum(seconds))} in all on their authors' machines, counted one after another:\n"
        f"{_time(quickest)} for the quickest exhibit, and {_time(max(seconds))} for the slowest. A replay repeats "
        "them, and adds one traced run\nfor each exhibit and the unpacking of each environment. "
        "The checks that run no test only read the files."
    )


def _time(seconds: float) -> str:
    if seconds < 120:
        return f"{math.ceil(seconds)} s"
    return f"{math.ceil(seconds / 60)} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
