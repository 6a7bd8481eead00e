"""Long git histories with merges and chosen dates, written by one `git fast-import`."""

import subprocess
from datetime import UTC, datetime, timedelta

from tests.helpers.repos import git

FIRST_DAY = datetime(2024, 1, 1, 12, tzinfo=UTC)


class HistoryBuilder:
    """Collects commits, one a day from `FIRST_DAY`. Each is known by the number that `commit` returns."""

    def __init__(self, path):
        self.path = path
        self._stream = b""
        self._count = 0

    def commit(self, message, files=None, *, parents=None):
        """Add a commit on top of the last, or of `parents`. By default it changes a Python product and its test."""
        parents = [self._count] if parents is None and self._count else parents or []
        stamp = int((FIRST_DAY + timedelta(days=self._count)).timestamp())
        self._count += 1
        if files is None:
            files = dict.fromkeys(["shop.py", "tests/test_shop.py"], f"# {self.path.name} {self._count}\n")
        self._stream += f"commit refs/heads/main\nmark :{self._count}\n".encode()
        self._stream += f"committer Test <test@example.org> {stamp} +0000\n".encode() + _data(message)
        for word, parent in zip(["from", *["merge"] * len(parents)], parents, strict=False):
            self._stream += f"{word} :{parent}\n".encode()
        for name, text in files.items():
            self._stream += f"D {name}\n".encode() if text is None else f"M 644 inline {name}\n".encode() + _data(text)
        return self._count

    def write(self):
        """Make the repository, bare and with the last commit as its HEAD, and return each commit's id by its number."""
        self.path.mkdir(parents=True)
        git(self.path, "init", "--quiet", "--bare")
        argv = ["git", "--git-dir=.", "fast-import", "--quiet", "--force", "--export-marks=marks"]
        subprocess.run(argv, cwd=self.path, input=self._stream, check=True)
        marks = map(str.split, (self.path / "marks").read_text().splitlines())
        return {int(mark[1:]): oid for mark, oid in marks}


def _data(text):
    data = text if isinstance(text, bytes) else text.encode()
    return b"data %d\n%s\n" % (len(data), data)
