import pytest

from exhibit_format.errors import UsageError
from tests.helpers.cli import call
from tests.helpers.collections import TRUST
from tests.helpers.exhibits import cosign, key
from tests.helpers.exports import collect
from tests.publish.mirror.fake import GATEWAY_TIMEOUT, TOKEN, Fake, Fault
from tests.publish.mirror.helpers import PUBLISH, bulky_collection, contents, pull, push
from verifier.publish.mirror import deposit, pushing
from verifier.publish.mirror.places import read_place

CREATE = "POST /api/records$"


def test_a_push_leaves_a_draft_with_a_doi_until_it_is_published(server, folder, tmp_path):
    draft = push(folder, server.url, "--title", "Two fixes", "--license", "CC0-1.0").data
    assert (draft["state"], draft["doi"], server.publications) == ("draft", "10.5072/fake.100", 0)
    assert pull(tmp_path / "copy", server.url, "100").data["reason"] == "unknown-record"
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    assert pull(tmp_path / "draft", server.url, "100", "--token-file", tmp_path / "token").code == 0
    assert push(folder, server.url, "--publish").result == (2, "usage", "bad-option")
    published = push(folder, server.url, *PUBLISH).data
    assert (published["state"], published["doi"], published["uploaded"]) == ("published", draft["doi"], 0)
    [metadata] = [each.metadata for each in server.records.values()]
    assert (metadata["title"], metadata["rights"]) == ("Two fixes", [{"id": "cc0-1.0"}])
    assert metadata["description"].count("<p>") == 1
    assert "holds this collection already" in call("mirror", "push", folder, server.url, *TRUST).stdout
    assert pull(tmp_path / "copy", server.url, "100").data["sha256"] == draft["sha256"]
    assert contents(tmp_path / "copy") == contents(folder)


def test_a_later_witness_makes_a_version_that_shares_the_blobs(server, folder, tmp_path):
    first, before = push(folder, server.url, *PUBLISH).data, contents(folder)
    cosign(next((folder / "members").glob("*.exf")), key("witness"))
    second = push(folder, server.url, "--publish").data
    assert second["doi"] != first["doi"] and server.records["100"].parent == server.records["101"].parent
    assert (server.count("PUT .*exf-blobs"), len(server.records["101"].files)) == (1, 4)
    assert pull(tmp_path / "old", server.url, f"https://doi.org/{first['doi']}").data["record"] == "100"
    assert pull(tmp_path / "new", server.url, "10.5072/fake.p0").data["record"] == "101"
    assert (contents(tmp_path / "old"), contents(tmp_path / "new")) == (before, contents(folder))


def test_another_machine_goes_on_with_a_record_of_the_same_collection_only(server, folder, tmp_path, monkeypatch):
    assert push(folder, server.url, *PUBLISH).code == 0
    monkeypatch.setenv("EXF_HOME", str(tmp_path / "elsewhere"))
    other = collect(tmp_path / "other", three={})
    assert push(other, server.url, "--record", "100").result == (4, "untrusted", "history-diverged")
    assert push(folder, server.url, "--record", "999").data["reason"] == "unknown-record"
    assert push(collect(folder, three={}), server.url, "--record", "100").data["record"] == "101"
    assert push(other, server.url, "--record", "101").data["reason"] == "history-diverged"
    assert server.count(CREATE) == 1


@pytest.mark.slow
def test_many_members_fit_in_one_record(server, tmp_path, monkeypatch):
    monkeypatch.setattr(deposit, "PART_BYTES", 1)
    folder = collect(tmp_path / "set", **{f"fix-{number}": {} for number in range(101)})
    assert push(folder, server.url, *PUBLISH).data["state"] == "published"
    assert 20 < len(server.records["100"].files) <= 100
    assert pull(tmp_path / "copy", server.url, "100").data["count"] == 101


@pytest.mark.parametrize("request_", [CREATE, "PUT .*draft$", "pids/doi", "POST .*files$", "PUT .*content", "commit"])
@pytest.mark.slow
def test_a_lost_answer_does_nothing_twice(server, folder, request_):
    server.faults.append(fault := Fault(request_, after=True))
    assert push(folder, server.url, *PUBLISH).data["state"] == "published"
    assert (fault.times, len(server.records), server.count("pids/doi")) == (0, 1, 1)


def test_an_unconfirmed_draft_is_waited_for_and_never_made_again(server, folder):
    server.faults.append(Fault(CREATE, GATEWAY_TIMEOUT, after=True))
    server.index_lags = True
    for _ in range(2):
        assert push(folder, server.url).result == (5, "cannot-run", "draft-unconfirmed")
    server.index_lags = False
    assert (push(folder, server.url).data["record"], server.count(CREATE)) == ("100", 1)
    assert push(folder, server.url, "--new-record").data["record"] == "101"


def test_a_push_that_gave_up_resumes_and_keeps_others_files(server, folder):
    server.faults.append(Fault("PUT .*exf-records", (503, b""), times=6))
    assert push(folder, server.url).result == (5, "cannot-run", "mirror-unavailable")
    server.records["100"].files["paper.pdf"] = b"%PDF"
    assert push(folder, server.url).data["uploaded"] == 3
    assert server.count("PUT .*exf-blobs") == 1 and "paper.pdf" in server.records["100"].files


def test_a_broken_transfer_that_the_server_answers_with_200_is_sent_again(server, folder):
    server.break_uploads = 2
    assert push(folder, server.url, *PUBLISH).data["state"] == "published"
    assert server.count("PUT .*exf-blobs") == 3


@pytest.mark.parametrize(
    ("said", "reason", "sent"),
    [("The file upload transfer failed, please try again.", None, 2), ("The bucket is locked.", "mirror-refused", 1)],
)
def test_a_400_is_tried_again_only_for_a_broken_transfer(server, folder, said, reason, sent):
    server.faults.append(Fault("PUT .*exf-blobs", (400, {"message": said})))
    assert (push(folder, server.url).data["reason"], server.count("PUT .*exf-blobs")) == (reason, sent)


def test_a_full_quota_is_refused_at_once_and_a_larger_one_resumes(server, folder):
    server.quota = 10
    refused = push(folder, server.url)
    assert refused.result == (2, "usage", "mirror-refused") and "quota" in refused.data["hint"]
    assert (server.count("PUT .*content"), server.waits) == (1, [])
    server.quota = 10**9
    assert push(folder, server.url, *PUBLISH).data["record"] == "100"
    assert f"{sum(map(len, server.records['100'].files.values())):,} bytes" in refused.data["message"]


def test_a_collection_over_the_usual_quota_is_warned_of(server, folder, monkeypatch):
    assert "quota" not in push(folder, server.url).stderr
    monkeypatch.setattr(pushing, "_GB", 1)
    assert "quota is usually 10 GB" in push(folder, server.url, "--new-record").stderr


def test_a_new_version_is_published_at_once_where_dois_are_optional(server, folder):
    server.dois_are_optional = True
    assert push(folder, server.url, *PUBLISH).code == 0
    assert push(collect(folder, three={}), server.url, "--publish").code == 0
    assert server.publications == 2


@pytest.mark.parametrize("license_", ["CDLA-Permissive-2.0", "MIT OR Apache-2.0"])
def test_a_licence_that_the_server_has_no_id_for_is_sent_as_text(server, folder, license_):
    assert push(folder, server.url, "--license", license_).code == 0
    assert push(folder, server.url, *PUBLISH).code == 0
    assert server.records["100"].metadata["rights"] == [{"title": {"en": license_}}]


def test_a_preview_chosen_on_the_servers_pages_outlasts_a_push_and_a_version(server, folder):
    assert push(folder, server.url).code == 0
    server.records["100"].preview = "exf-mirror.txt"
    assert push(folder, server.url, *PUBLISH).code == 0
    assert push(collect(folder, three={}), server.url).code == 0
    assert [each.preview for each in server.records.values()] == ["exf-mirror.txt"] * 2


@pytest.mark.parametrize(("severity", "publications"), [("info", 1), ("error", 0)])
def test_a_communitys_advice_does_not_hold_back_publishing(server, folder, severity, publications):
    server.checks = [{"field": "metadata.creators", "messages": ["Add an ORCID."], "severity": severity}]
    assert "Add an ORCID." in push(folder, server.url, *PUBLISH).stdout
    assert server.publications == publications


def test_rate_limits_are_obeyed(server, folder):
    server.faults += [
        Fault("user/records", (200, {"hits": {"hits": []}}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1040})),
        Fault(CREATE, (429, {}, {"Retry-After": 30})),
    ]
    assert push(folder, server.url).code == 0
    assert (server.waits[0], sum(server.waits), len(server.records)) == (40, 70, 1)


def test_the_token_goes_to_its_own_server_alone(server, folder, tmp_path, private_home, monkeypatch):
    assert push(folder, server.url, *PUBLISH).code == 0
    (tmp_path / "token").write_text(TOKEN)
    with Fake() as storage:
        storage.records = server.records
        target = f"{storage.url}/api/records/100/files/exf-mirror.json/content"
        server.faults.append(Fault("exf-mirror.json", (302, b"", {"Location": target})))
        assert pull(tmp_path / "copy", server.url, "100", "--token-file", tmp_path / "token").code == 0
    assert ["Authorization" in headers for _, headers in storage.requests] == [False]
    assert TOKEN.encode() not in b"".join(contents(private_home).values())
    monkeypatch.setenv("EXF_MIRROR_TOKEN", "wrong-token")
    refused = push(folder, server.url)
    assert refused.data["reason"] == "not-allowed" and "wrong-token" not in refused.stdout + refused.stderr
    server.requests.clear()
    assert pull(tmp_path / "again", server.url, "100").code == 0
    assert not any("Authorization" in headers for _, headers in server.requests)
    monkeypatch.delenv("EXF_MIRROR_TOKEN")
    assert push(folder, server.url).data["reason"] == "no-token"


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ("http://archive.invalid", "insecure-server"),
        ("https://user:secret@archive.invalid", "bad-option"),
        ("https://archive.invalid/?access_token=secret", "bad-option"),
        ("https://archive.invalid/records/1", "bad-option"),
        ("ftp://archive.invalid", "bad-option"),
        ("example.org", "bad-option"),
        ("", "bad-option"),
    ],
)
def test_places_that_are_refused(place, reason):
    with pytest.raises(UsageError) as caught:
        read_place(place)
    assert caught.value.reason == reason and "secret" not in str(caught.value)


def test_a_download_resumes_where_it_broke(server, tmp_path):
    folder = bulky_collection(tmp_path / "set")
    assert push(folder, server.url, *PUBLISH).code == 0
    server.faults += [Fault("GET .*exf-records", after=True), Fault("GET .*exf-records", (502, b""), times=5)]
    assert pull(tmp_path / "copy", server.url, "100").data["reason"] == "mirror-unavailable"
    assert not (tmp_path / "copy").exists()
    assert pull(tmp_path / "copy", server.url, "100").code == 0
    assert "Range" in server.requests[-1][1] and server.count("GET .*exf-blobs") == 1
    assert contents(tmp_path / "copy") == contents(folder) and len(list(tmp_path.iterdir())) == 2


def test_an_upload_that_is_reset_or_spoilt_is_sent_again(server, tmp_path):
    folder = bulky_collection(tmp_path / "set")
    server.faults.append(Fault("PUT .*exf-records"))
    server.spoil_uploads = 1
    assert push(folder, server.url, *PUBLISH).code == 0
    assert (server.count("PUT .*exf-records"), server.count("PUT .*exf-blobs"), len(server.records)) == (2, 2, 1)
    assert len(server.waits) == 2
    assert pull(tmp_path / "copy", server.url, "100").code == 0
    assert contents(tmp_path / "copy") == contents(folder)


@pytest.mark.parametrize("published", [False, True])
def test_a_gateway_timeout_on_publishing_mints_once(server, tmp_path, published):
    server.faults.append(Fault("actions/publish", GATEWAY_TIMEOUT, after=published))
    done = push(bulky_collection(tmp_path / "set"), server.url, *PUBLISH)
    assert (done.data["state"], done.data["doi"]) == ("published", "10.5072/fake.100")
    assert (server.publications, len(server.records), server.count("actions/publish")) == (1, 1, 1 if published else 2)
    assert TOKEN not in done.stdout + done.stderr + "".join(headers["url"] for _, headers in server.requests)
