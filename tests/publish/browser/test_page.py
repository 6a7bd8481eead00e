"""The page as a reader meets it: opened from a file, in headless Chromium."""

import pytest

from tests.helpers.chromium import chromium, open_page  # noqa: F401
from tests.publish.browser.rewrite import AUTHOR, EXAMPLE, STRANGER, WITNESS, Draft
from verifier.publish.browser import PAGE

SETTLED = ".banner:not(.busy)"
TRUSTED = "Intact and trusted, but not replayed"
UNTRUSTED = "Intact, but not trusted"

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
    assert "An unknown SKU has no stock" in tab.text("blockquote")
    assert "tests/test_shop.py::test_it" in tab.text("#report")


def test_nothing_is_trusted_by_default_and_the_statement_is_labelled(tab):
    assert choose(tab, EXAMPLE) == UNTRUSTED
    assert "unknown-signer" in tab.text("#status")
    report = tab.text("#report")
    states = Draft().predicate["source"]["states"].values()
    for fact in ["add subtracts", AUTHOR.fingerprint, WITNESS.fingerprint, *(state["commit"] for state in states)]:
        assert fact in report
    assert "did not replay" in report
    assert "the signer\u2019s statement, and were not judged again" in report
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
    assert (headline(tab), tab.text("#report")) == ("Rejected", "")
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
    assert shown.count(f"{markup}U+202EU+001B[32mU+000AU+200BWWW") == 6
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
    assert "its claim is unproven" in tab.text("#status")
    draft.predicate["claim"]["kind"] = "benchmark"
    assert choose(tab, draft.write(tmp_path / "later.exf")) == "This page cannot check it"
    assert AUTHOR.fingerprint in tab.text("#report")


def test_a_qualified_claim_shows_its_waivers_and_its_rules(tab, tmp_path):
    draft = Draft()
    draft.predicate["claim"].update(rules="flip/2", verdict="QUALIFIED", waivers=["breaks-tests"])
    draft.predicate["run"]["kind"] = "pytest/2"
    tab.page.fill("#authors", AUTHOR.key)
    assert choose(tab, draft.write(tmp_path / "a.exf")) == TRUSTED
    assert "QUALIFIED" in tab.text("#status")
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
    tab.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["notes"], "notes.txt"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }""")
    assert "not-an-exhibit" in tab.text(SETTLED)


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
