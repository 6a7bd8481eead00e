"""Check an exhibit without running it, and print its test.

usage: python read_exhibit.py FILE AUTHOR.pub
"""

import sys
from pathlib import Path

from exhibit_format import ExhibitError, PublicKey, TrustPolicy, open_exhibit


def main(file: str, author: str) -> None:
    try:
        exhibit = open_exhibit(file, trust=TrustPolicy.of([PublicKey.from_openssh(Path(author).read_text())]))
    except ExhibitError as error:
        sys.exit(str(error))
    print(f"{exhibit.verdict} on record: {exhibit.claim}")
    module = exhibit.tests[0].partition("::")[0]
    print(exhibit.read("fixed" if "fixed" in exhibit.states else "buggy", module).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
