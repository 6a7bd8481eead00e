"""The dataset card that goes with a Parquet file, in the form that dataset hubs read as a README."""

import glob
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from exhibit_format.envelope import in_toto
from exhibit_format.version import PRODUCER
from verifier.collection import Collection
from verifier.publish.export.citation import default_title
from verifier.publish.export.instances import SKIP_REASONS
from verifier.publish.export.markdown import literal
from verifier.support.wording import counted

_TEXT = """\
---
{front}---

# {title}

{count} in the SWE-bench format, exported by {producer} from a collection of signed exhibits.
In each, the tests of `FAIL_TO_PASS` failed on every recorded run before the fix and passed on every run after it.
The export checked signatures and judged those records again; it ran no test. {cut_off}

- Verdicts: all `VERIFIED`, with no waiver; {rules}
- Concerns, which `exf show` explains: {concerns}
- Index: `{index}`
- Curator's key: `{curator}`

## Fields

All are strings. Beside SWE-bench's own there are:

| Field | Meaning |
|---|---|
| `exhibit_id` | the SHA-256 of the exhibit's signed statement |
| `license` | an SPDX expression read from the project's metadata or licence file, or `NOASSERTION` |
| `date_source` | `commit` if `created_at` is the fix's commit date; `packed` if it is the time of packing |
| `trusted_time` | a time by which an authority that the exporter trusts saw the signed exhibit, or empty |
| `timestamps` | in JSON, the `time` of each time-stamp token, and whether the exporter `trusted` it |

## Running it

No registry has the images. Make each from the collection, offline:

```sh
exf export image COLLECTION INSTANCE_ID -o context
docker build -t IMAGE context
```

Give a solver the image and `problem_statement` only. The collection, `patch`, `test_patch` and `eval_script` hold the
answer. A problem statement is the exhibit's claim, which may have been written with the fix in view.

## Licences

The code in each instance keeps its project's licence. The tags were found by a program, so check any that you rely on.

| Licence | Instances |
|---|---|
{licenses}

## Left out

{skipped}
"""


def dataset_card(
    collection: Collection,
    filename: str,
    licenses: Counter[str],
    skipped: Mapping[str, Sequence[str]],
    after: datetime | None,
    *,
    rules: Counter[str],
    concerns: Counter[str],
) -> str:
    """Return the Markdown card of a Parquet dataset."""
    title = default_title(collection.title, collection.index_id)
    front = {
        "pretty_name": title,
        "license": "other",
        "tags": ["code", "swe-bench"],
        "configs": [{"config_name": "default", "data_files": [{"split": "test", "path": glob.escape(filename)}]}],
    }
    left_out = (f"- {counted(len(names), 'member')}: {SKIP_REASONS[reason]}." for reason, names in skipped.items())
    return _TEXT.format(
        front=msgspec.yaml.encode(front).decode(),
        title=literal(title),
        count=counted(licenses.total(), "instance"),
        producer=PRODUCER,
        cut_off=f"Every fix was committed after {in_toto.timestamp(after)}." if after else "There is no date cut-off.",
        rules=", ".join(f"{count:,} under the rules `{name}`" for name, count in rules.most_common()),
        concerns=", ".join(f"`{code}` in {count:,}" for code, count in concerns.most_common()) or "none",
        index=collection.index_id,
        curator=collection.curator.fingerprint,
        licenses="\n".join(f"| {literal(tag)} | {count:,} |" for tag, count in licenses.most_common()),
        skipped="\n".join(left_out) or "Nothing.",
    )
