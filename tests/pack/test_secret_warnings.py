"""The author hears of a secret in the source before anything is signed."""

from exhibit_format.envelope.private_keys import PrivateKey
from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.repos import write_files
from verifier.pack.packing import Output, pack
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.support.progress import Progress

ENV = "TOKEN=hunter2\n"


def test_a_secret_that_the_fix_deletes_is_named_before_the_signature(exf, repo_of, tmp_path):
    events = []

    class Listener(Progress):
        def note(self, text):
            events.append(text)

    class Signer:
        key = PrivateKey.generate()
        public_key = key.public_key

        def sign(self, message):
            events.append("signed")
            return self.key.sign(message)

    repo = repo_of(BUGGY | {".env": ENV}, FIXED | {".env": None})
    output = Output(path=tmp_path / "a.exf", thin=True)
    packed = pack(PackRequest(repo=str(repo), reruns=1), output, Signer(), Context("auto", Listener()))
    warning = ".env seems to hold a password or token, and is packed with the buggy state"
    assert events.index(warning) < events.index("signed")
    assert packed.path and warning in packed.proof.warnings


def test_untracked_secrets_are_all_listed_in_json(exf, repo_of):
    repo = repo_of(BUGGY)
    names = [f"{letter}.env" for letter in "abcdefghijkl"]
    write_files(repo, FIXED | dict.fromkeys(names, ENV))
    done = exf("pack", "--worktree", "--reruns", "1", "--thin", "--json", "-o", "../a.exf", cwd=repo)
    assert (done.code, done.data["secrets"]) == (0, names)
    assert all(f"{name} seems to hold" in done.stderr for name in names)
    assert "hunter2" not in done.stdout + done.stderr


def test_a_batch_names_the_fix_and_the_file(exf, repo_of, tmp_path):
    repo_of(BUGGY | {".env": ENV}, FIXED)
    (tmp_path / "fixes.csv").write_text("id,repo,fixed,reruns\nfirst,shop,HEAD,1\n")
    done = exf("batch", tmp_path / "fixes.csv", "-o", tmp_path / "out", "--json")
    assert done.data["results"][0]["secrets"] == [".env"]
    assert done.stderr.index("first: .env seems to hold") < done.stderr.index("first: VERIFIED")
