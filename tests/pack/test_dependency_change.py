"""A fix that only raises a pin flips when each side has its own version, and is then QUALIFIED."""

APP = "import six\n\n\ndef version():\n    return six.__version__\n"
TEST = 'import app\n\n\ndef test_it():\n    assert app.version() == "1.16.0"\n'
WAIVE = ("--waive", "dependency-change")


def test_a_raised_pin_needs_its_waiver_and_replays_with_both_versions(exf, repo_of):
    buggy = {"app.py": APP, "requirements.txt": "six==1.15.0\n"}
    repo = repo_of(buggy, {"requirements.txt": "six==1.16.0\n", "tests/test_app.py": TEST})
    file = repo.with_suffix(".exf")

    refused = exf.pack(repo).data
    assert (refused["verdict"], refused["reason"]) == ("UNCERTAIN", "passes-on-buggy")
    assert "six" in refused["hint"] and "--waive dependency-change" in refused["hint"]

    assert exf.pack(repo, *WAIVE).data["verdict"] == "QUALIFIED"
    assert exf("verify", file, "--no-replay").code == 1
    verified = exf("verify", file, "--accept", "qualified", "--json")
    assert (verified.code, verified.data["replay"]) == (0, "reproduced")
    assert verified.data["waivers"] == ["dependency-change"]
    assert exf("retest", file, "--repo", repo, "--json").result == (5, "cannot-run", "missing-capability")


def test_the_waiver_excuses_nothing_when_the_commits_pin_the_same(exf, repo_of):
    test = 'import inspect, app\n\n\ndef test_it():\n    assert "mended" in inspect.getsource(app)\n'
    repo = repo_of({"app.py": "VALUE = 1\n"}, {"app.py": "VALUE = 1  # mended\n", "tests/test_app.py": test})
    done = exf.pack(repo, *WAIVE).data
    assert (done["verdict"], done["reason"]) == ("UNCERTAIN", "vacuous")
