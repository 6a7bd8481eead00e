"""Files, keys and trust on the page that checks level 1 only, opened from a file in headless Chromium."""

import base64
import shlex

import pytest

from tests.helpers.chromium import chromium, open_page  # noqa: F401
from tests.helpers.cli import Done
from tests.publish.browser.node import for_each, needs_node
from tests.publish.browser.rewrite import AUTHOR, EXAMPLE, STRANGER, WITNESS, Draft
from verifier.cli.main import run
from verifier.publish.browser import PAGE

SETTLED = ".banner:not(.busy)"
TRUSTED = "Intact and trusted, but not replayed"
UNTRUSTED = "Intact, but not trusted"

DROP = """([selector, name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector(selector).dispatchEvent(event);
}"""

GREENISH = """() => [...document.querySelectorAll("*")].flatMap((node) => {
    const style = getComputedStyle(node);
    return [style.color, style.backgroundColor, style.borderLeftColor].filter((colour) => {
        const [red, green, blue] = colour.match(/[0-9.]+/g).map(Number);
        return green > red && green > blue;
    });
})"""


@pytest.fixture
def tab(open_page):  # noqa: F811
    tab = open_page(PAGE)
    tab.page.click("#trust summary")
    yield tab
    assert (tab.requests, tab.errors, tab.dialogs) == ([tab.url], [], [])


def choose(tab, path):
    tab.set_files("#file", path)
    return headline(tab)


def headline(tab):
    return tab.text(f"{SETTLED} h2")


def test_a_packed_exhibit_is_trusted_once_its_key_is_pasted(tab, packed):
    assert choose(tab, packed.file) == UNTRUSTED
    tab.page.fill("#authors", packed.signer.read_text())
    assert headline(tab) == TRUSTED
    assert "An unknown SKU has no stock" in tab.text("#claim h1")
    assert "tests/test_shop.py::test_it" in tab.text("#report")


def test_nothing_is_trusted_by_default_and_the_statement_is_labelled(tab):
    assert choose(tab, EXAMPLE) == UNTRUSTED
    assert "unknown-signer" in tab.text("#status")
    report = tab.text("main")
    states = Draft().predicate["source"]["states"].values()
    for fact in ["add subtracts", AUTHOR.fingerprint, WITNESS.fingerprint, *(state["commit"] for state in states)]:
        assert fact in report
    assert "their word, which was not judged again" in report
    assert "exf page -o FILE" in report
    assert tab.text("pre") == "exf verify example.exf --signer AUTHOR.pub"


@pytest.mark.slow
def test_each_way_to_name_a_key_and_to_lose_trust(tab):
    choose(tab, EXAMPLE)
    for pasted, shown in [
        (f"{AUTHOR.key} ada@laptop", TRUSTED),
        (f"ssh-rsa AAAAB3NzaC1yc2E=\n{AUTHOR.fingerprint}\n", TRUSTED),
        (f'ada namespaces="exf-author" {AUTHOR.key}', TRUSTED),
        (f'ada namespaces="exf-witness" {AUTHOR.key}', "unknown-signer"),
        (f'ada valid-before="20200101Z" {AUTHOR.key}', "expired-key"),
        (STRANGER.key, "unknown-signer"),
        (f"{AUTHOR.key}\n{STRANGER.key[:-1]}", "Authors: line 2 has a damaged key"),
    ]:
        tab.page.fill("#authors", pasted)
        assert shown in tab.text("#status"), pasted
    tab.page.fill("#authors", "")
    tab.page.fill("#witnesses", f"ada {AUTHOR.key}")
    assert headline(tab) == UNTRUSTED
    tab.page.fill("#authors", AUTHOR.key)
    assert tab.text("pre") == f"exf verify example.exf --signer {AUTHOR.fingerprint}"
    tab.page.fill("#revoked", AUTHOR.fingerprint)
    assert "revoked-key" in tab.text("#status")
    tab.page.fill("#revoked", AUTHOR.fingerprint[:-1])
    assert "cannot be read" in headline(tab)


def test_a_tampered_exhibit_shows_nothing_of_itself_or_of_the_last_one(tab, tmp_path):
    tab.page.fill("#authors", AUTHOR.key)
    assert choose(tab, EXAMPLE) == TRUSTED
    draft = Draft()
    name, data = next(iter(draft.blobs.items()))
    draft.blobs[name] = data[::-1]
    assert choose(tab, draft.write(tmp_path / "tampered.exf")) == "Rejected"
    assert "digest-mismatch" in tab.text("#status")
    tab.page.fill("#witnesses", WITNESS.key)
    assert (headline(tab), tab.text("#claim"), tab.text("#report")) == ("Rejected", "", "")
    draft = Draft()
    draft.statement["subject"].pop()
    assert (choose(tab, draft.write(tmp_path / "inconsistent.exf")), tab.text("#report")) == ("Rejected", "")


@pytest.mark.slow
def test_witnesses_count_vouch_and_dissent_only_when_trusted(tab, tmp_path):
    draft = Draft()
    host = draft.predicate["host"] = {"platform": "linux-x86_64", "machine": "a" * 64}
    draft.attest(WITNESS, host=host)
    draft.attest(AUTHOR)
    draft.attest(STRANGER, outcome="diverged", detail="passes on both sides")
    draft.attestations.append(b"junk")
    choose(tab, draft.write(tmp_path / "witnessed.exf"))
    witnesses = tab.page.locator(".witness")
    assert "own machine" in witnesses.filter(has_text=WITNESS.fingerprint).inner_text()
    assert "own key" in witnesses.filter(has_text=AUTHOR.fingerprint).inner_text()
    assert "passes on both sides" in witnesses.filter(has_text=STRANGER.fingerprint).inner_text()
    assert "1 other attestation ignored" in tab.text("#report")

    tab.page.fill("#witnesses", f"{WITNESS.key}\n{AUTHOR.key}")
    tab.page.check("#vouch")
    assert "vouched for" in tab.text("#status")
    tab.page.fill("#authors", AUTHOR.key)
    tab.page.fill("#minimum", "2")
    assert "too-few-witnesses: 1 of the 2" in tab.text("#status")
    tab.page.check("#independent")
    assert "too-few-witnesses: 0 of the 2" in tab.text("#status")
    tab.page.fill("#witnesses", STRANGER.fingerprint)
    assert "witness-dissent" in tab.text("#status")


def test_hostile_text_stays_text(tab, tmp_path):
    markup = "</script><img src=x onerror=alert(1)>"
    hostile = f"{markup}\u202e\x1b[32m\n\u200b" + "W" * 3000
    draft = Draft()
    draft.predicate["claim"].update(text=hostile, tests=[hostile], expect=hostile)
    draft.predicate["source"].update(name=hostile, repository="javascript:alert(1)")
    draft.attest(STRANGER, outcome="diverged", detail=hostile, host={"platform": "a-b", "sandbox": hostile})
    assert choose(tab, draft.write(tmp_path / "$(id) <b>\u202e.exf")) == UNTRUSTED
    shown = tab.evaluate("document.querySelector('main').textContent")
    assert shown.count(f"{markup}U+202EU+001B[32mU+000AU+200BWWW") == 5
    assert tab.text("#claim h1").startswith(markup)
    assert not set(shown) & set("\u202e\x1b\u200b")
    assert tab.page.locator("main :is(img, script, a, b)").count() == 0
    assert tab.text("pre").startswith("exf verify FILE.exf ")
    tab.emulate(width=340)
    assert not tab.scrolls_sideways()


def test_no_state_looks_like_a_pass(tab):
    choose(tab, EXAMPLE)
    for scheme in ("light", "dark"):
        tab.emulate(scheme=scheme)
        for pasted in ("", AUTHOR.key):
            tab.page.fill("#authors", pasted)
            assert "verified" not in tab.text("#status").lower()
            assert tab.evaluate(GREENISH) == []


def test_an_unproven_or_unknown_claim_is_said_to_be_so(tab, tmp_path):
    tab.page.fill("#authors", AUTHOR.key)
    draft = Draft()
    draft.predicate["claim"].update(verdict="UNCERTAIN", reason="flaky")
    choose(tab, draft.write(tmp_path / "uncertain.exf"))
    assert headline(tab) == "The signer states UNCERTAIN (flaky)"
    draft.predicate["claim"]["kind"] = "benchmark"
    assert choose(tab, draft.write(tmp_path / "later.exf")) == "This page cannot check it"
    assert AUTHOR.fingerprint in tab.text("#report")


def test_a_qualified_claim_shows_its_waivers_and_its_rules(tab, tmp_path):
    draft = Draft()
    draft.predicate["claim"].update(rules="flip/2", verdict="QUALIFIED", waivers=["breaks-tests"])
    draft.predicate["run"]["kind"] = "pytest/2"
    tab.page.fill("#authors", AUTHOR.key)
    assert choose(tab, draft.write(tmp_path / "a.exf")) == "The signer states QUALIFIED"
    assert tab.text("pre").endswith(" --accept qualified")
    assert "breaks-tests: the fix may break tests that passed before" in tab.text("#report")
    assert "flip/2" in tab.text("#report")


def test_a_file_is_chosen_by_keyboard_or_dropped(open_page):  # noqa: F811
    tab = open_page(PAGE)
    with tab.page.expect_file_chooser() as chooser:
        tab.page.keyboard.press("Tab")
        # The round trip also lets Playwright, which does not wait for it, start to intercept the dialog.
        assert tab.evaluate("new Promise(requestAnimationFrame).then(() => document.activeElement.id)") == "file"
        tab.page.keyboard.press("Enter")
    chooser.value.set_files(EXAMPLE)
    assert headline(tab) == UNTRUSTED
    tab.evaluate(DROP, ["body", "notes.txt", list(b"notes")])
    assert "not-an-exhibit" in tab.text(f"{SETTLED}:not(:has-text('{UNTRUSTED}'))")


def test_a_large_file_is_read_in_slices_and_gives_way_to_a_newer_one(tab, tmp_path):
    draft = Draft()
    draft.add_blob(bytes(5_000_001))
    large = draft.write(tmp_path / "large.exf")
    tab.evaluate("""() => {
        const read = Blob.prototype.arrayBuffer;
        window.sizes = [];
        Blob.prototype.arrayBuffer = async function () {
            sizes.push(this.size);
            if (this.size > 100000) await window.gate;
            return read.call(this);
        };
    }""")
    assert choose(tab, large) == UNTRUSTED
    assert tab.evaluate("Math.max(...sizes)") == 1 << 20

    tab.evaluate("() => { window.gate = new Promise((open) => (window.openGate = open)); }")
    tab.set_files("#file", large)
    tab.wait_for(".busy")
    assert tab.text("#report") == ""
    choose(tab, EXAMPLE)
    tab.evaluate("openGate()")
    tab.page.fill("#authors", AUTHOR.key)
    assert "3 blobs" in tab.text("#report")


def test_the_policy_forbids_connections(open_page):  # noqa: F811
    blocked = open_page(PAGE).evaluate("""() => new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        fetch("data:,").then(() => resolve("allowed"), () => {});
    })""")
    assert blocked == "connect-src"


def test_a_newcomer_learns_what_an_exhibit_is_and_how_to_get_exf(tab):
    assert "An exhibit is one signed file" in tab.text("header")
    assert all(words in tab.text("#get-exf") for words in ("not on a package index", "clone", "pipx install ."))


def test_a_claim_keeps_its_line_breaks(tab, tmp_path):
    draft = Draft()
    draft.predicate["claim"]["text"] = "Mend add\r\n\r\nIt subtracted.\r\n\tNow it adds."
    choose(tab, draft.write(tmp_path / "a.exf"))
    assert (tab.text("#claim h1"), tab.text("blockquote")) == ("Mend add", "It subtracted.\n\tNow it adds.")


def test_the_offered_command_decides_as_the_page_did(tab, tmp_path, monkeypatch, capsys):
    def follow():
        words = shlex.split(tab.text("#verify pre"))
        return Done(run([*words[1:], "--no-replay", "--json"]), *capsys.readouterr()).result[1:]

    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "-Zoë's fix (1).exf").write_bytes(EXAMPLE.read_bytes())
    choose(tab, path)
    tab.fill("#witnesses", WITNESS.key)
    tab.page.check("#vouch")
    assert (headline(tab), follow()) == (TRUSTED, ("ok", None))
    because = f"the witness {WITNESS.fingerprint} does not count, because that key is revoked"
    tab.fill("#revoked", WITNESS.key)
    assert (because in tab.text("#status"), follow()) == (True, ("untrusted", "unknown-signer"))
    tab.fill("#authors", AUTHOR.key)
    tab.fill("#minimum", "1")
    assert (because in tab.text("#status"), follow()) == (True, ("untrusted", "too-few-witnesses"))
    tab.fill("#revoked", AUTHOR.key)
    assert ("among your revoked keys" in tab.text(".banner.bad"), follow()) == (True, ("untrusted", "revoked-key"))
    tab.fill("#revoked", "")
    tab.page.check("#independent")
    assert follow() == ("untrusted", "too-few-witnesses")
    tab.fill("#revoked", "half a key")
    assert tab.page.locator("#verify pre").count() == 0


def test_the_command_for_a_thin_exhibit_asks_for_its_blobs(tab, tmp_path):
    draft = Draft()
    draft.add_blob(b"left out")
    draft.blobs.popitem()
    choose(tab, draft.write(tmp_path / "thin.exf"))
    assert tab.text("#verify pre").endswith(" --blobs DIR")
    assert "in the author\u2019s own environment" in tab.text("#verify")
    draft = Draft()
    del draft.blobs[f"blobs/{draft.predicate['environment']['runtime']['pack']}"]
    choose(tab, draft.write(tmp_path / "no-runtime.exf"))
    assert tab.text("#verify pre") == "exf verify no-runtime.exf --signer AUTHOR.pub"
    assert "with your own, which needs Linux" in tab.text("#verify")


def saved_forms_of_the_authors_key():
    line = f"{AUTHOR.key} Zoë@laptop\r\n"
    wire = AUTHOR.key.split()[1]
    pem = base64.b64encode(bytes.fromhex("302a300506032b6570032100") + base64.b64decode(wire)[-32:]).decode()
    texts = [
        f"ssh-rsa AAAAB3NzaC1yc2E=\r{AUTHOR.key}",
        f'[{{"id": 1, "key": "{AUTHOR.key}"}}]',
        f"256 {AUTHOR.fingerprint} ada (ED25519)\n",
        f'# ours\nada namespaces="exf-author" {AUTHOR.key}\n\n',
        f"-----BEGIN PUBLIC KEY-----\n{pem}\n-----END PUBLIC KEY-----\n",
        f'---- BEGIN SSH2 PUBLIC KEY ----\r\nComment: "ada"\r\n{wire[:64]}\r\n{wire[64:]}\r\n'
        "---- END SSH2 PUBLIC KEY ----",
    ]
    encodings = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")
    return [*map(str.encode, texts), *map(line.encode, encodings)]


def test_a_key_file_dropped_on_its_box_is_read_however_it_was_saved(tab):
    choose(tab, EXAMPLE)
    for saved in saved_forms_of_the_authors_key():
        tab.fill("#authors", STRANGER.key)
        assert headline(tab) == UNTRUSTED
        tab.evaluate(DROP, ["#authors", "author.pub", list(saved)])
        tab.page.wait_for_function("(key) => authors.value !== key", arg=STRANGER.key)
        assert (headline(tab), tab.text("#trust-note")[:18]) == (TRUSTED, "Read 2 author keys"), saved


def test_a_key_file_that_is_private_or_misplaced_changes_nothing(tab, tmp_path):
    choose(tab, EXAMPLE)
    (tmp_path / "id").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjE\n")
    tab.set_files("#authors-file", tmp_path / "id")
    assert "id is a private key" in tab.text(".keys .fault:not(:empty)")
    tab.evaluate(DROP, ["body", "author.pub", list(AUTHOR.key.encode())])
    assert "author.pub holds a key" in tab.text("#file-note:not(:empty)")
    assert (headline(tab), tab.page.input_value("#authors")) == (UNTRUSTED, "")


def test_a_cut_file_is_incomplete_and_a_wrong_one_is_not_sent_for_again(tab, tmp_path):
    (tmp_path / "cut.exf").write_bytes(EXAMPLE.read_bytes()[:-100])
    assert choose(tab, tmp_path / "cut.exf") == "The file is incomplete"
    (tmp_path / "login.exf").write_text("<!doctype html>")
    assert choose(tab, tmp_path / "login.exf") == "This file is not an exhibit"
    assert "fresh copy" not in tab.text("#status")


@needs_node
def test_a_file_cut_anywhere_is_incomplete():
    lengths_not_called_incomplete = """async (digits) => {
        const whole = hex(digits);
        const others = [];
        for (let size = 0; size <= whole.length; size += size < 200 || size > whole.length - 900 ? 1 : 7) {
            const read = async (offset, length) => whole.subarray(offset, Math.min(offset + length, size));
            const error = await module.readContainer({ size, read }).catch((error) => error);
            if (!(error instanceof module.Incomplete)) others.push(size);
        }
        return others;
    }"""
    data = EXAMPLE.read_bytes()
    assert for_each("core/container.mjs", lengths_not_called_incomplete, [data.hex()]) == [[len(data)]]
