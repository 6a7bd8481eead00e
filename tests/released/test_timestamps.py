"""The release passes over a timestamp, and keeps it when it adds to the exhibit or collects it."""

from tests.helpers.collections import CURATOR, TRUST
from tests.helpers.exhibits import small_exhibit
from tests.helpers.trust import ask
from tests.helpers.tsa import Authority


def test_the_release_passes_over_a_token_and_keeps_it(release, tmp_path):
    exhibit = tmp_path / "fix.exf"
    exhibit_id = small_exhibit(exhibit, CURATOR)
    assert release.run(tmp_path, "collect", "study", "fix.exf", *TRUST).code == 0
    authority = Authority(tmp_path / "authority")
    with authority.serving() as url:
        time = ask("timestamp", exhibit, "--tsa", url).data["time"]

    verified = release.run(tmp_path, "verify", "fix.exf", "--no-replay", *TRUST)
    assert (verified.code, verified.last["verdict"], verified.last["witnesses"]) == (0, "VERIFIED", [])
    assert release.run(tmp_path, "witness", "fix.exf", "--no-replay", *TRUST).code == 0
    assert release.run(tmp_path, "collect", "study", "fix.exf", *TRUST).code == 0
    member = tmp_path / "study/members" / f"{exhibit_id}.exf"
    today = ask("verify", member, "--no-replay", *TRUST, "--tsa-root", authority.root).data
    assert (len(today["witnesses"]), today["timestamps"]) == (1, [{"time": time, "trusted": True}])
