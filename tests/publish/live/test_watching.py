"""`--watch`, with real commands and Chromium."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers.agents import IDLE_TEST, proposing, scripted
from tests.helpers.chromium import chromium  # noqa: F401
from tests.helpers.cli import BUGGY, COMMAND, FIXED, TEST
from tests.helpers.repos import make_repo

MARKUP = "<img src=x onerror=alert(1)></aside><script>alert(2)</script>"
SECRET = "dummy-secret-4711"
WARNING_IF_NOTHING_MORE_CAME = """() => {
    document.getAnimations().forEach((animation) => animation.finish());
    const beats = [...document.querySelectorAll("small")];
    const shown = beats.filter((each) => each.checkVisibility({visibilityProperty: true}));
    return shown.length === 1 && shown[0].textContent;
}"""


@contextmanager
def watched(exf, *args, **variables):
    """Start a command, and yield it with the page's address and file as soon as it has printed them."""
    argv = [*COMMAND, *map(str, args), "--watch", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=exf.environment(**variables), **pipes) as process:
        try:
            address = re.fullmatch(r"exf: watch at (http://127\.0\.0\.1:\d+/\S+)\n", process.stderr.readline())[1]
            file = Path(process.stderr.readline().removeprefix("exf: the page is kept as ").strip())
            yield SimpleNamespace(process=process, address=address, file=file)
        finally:
            process.terminate()


def finish(command):
    stdout, stderr = command.process.communicate(timeout=600)
    assert "live view has stopped" not in stderr
    assert command.address.rpartition("/")[2] not in stdout + stderr + command.file.read_text()
    return command.process.returncode, json.loads(stdout)


@pytest.fixture
def page(chromium):  # noqa: F811
    page = chromium.new_page(viewport={"width": 1200, "height": 800})
    page.set_default_timeout(300_000)
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    page.close()
    assert not errors


def visible_texts(page, selector):
    return page.locator(selector).filter(visible=True).all_inner_texts()


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth <= 360")


def test_an_investigation_streams_its_attempts_and_ends_in_the_case_file(exf, page, tmp_path):
    make_repo(tmp_path / "repo", BUGGY, {"shop.py": FIXED["shop.py"]})
    gate = tmp_path / "gate"
    gate.mkdir()
    first = proposing(f"# {MARKUP}\n{IDLE_TEST}") + '; echo "# $TOKEN" >>"$EXF_OUTPUTS/test.py"'
    second = f"until test -e {gate}/open; do sleep 0.2; done; {proposing(TEST)}"
    agent = scripted(tmp_path / "agent", f"if grep -qF '(passes-on-buggy)'; then {second}; else {first}; fi")
    args = ["--claim", f"Unknown SKUs raise {MARKUP}", "--repo", tmp_path / "repo", "--buggy", "HEAD~1"]
    args += ["--fixed", "HEAD", "--reruns", 1, "--agent", agent, "--agent-path", gate, "--pass-env", "TOKEN"]

    with watched(exf, "investigate", *args, "-o", tmp_path / "found.exf", TOKEN=SECRET) as command:
        page.goto(command.address, wait_until="commit")
        for _ in ("live", "reloaded"):
            page.wait_for_selector("aside:has-text('Asking script for a test, attempt 2 of 3')")
            assert len(visible_texts(page, "aside")) == 1 and not visible_texts(page, "small")
            assert visible_texts(page, "h1") == [f"Unknown SKUs raise {MARKUP}"]
            assert visible_texts(page, ".attempt .tag") == ["refused: passes-on-buggy"]
            assert visible_texts(page, "body > .attempt .on-buggy b") == ["✓"]
            page.reload(wait_until="commit")
        assert "stopped sending" in page.wait_for_function(WARNING_IF_NOTHING_MORE_CAME).json_value()
        (gate / "open").touch()
        code, fields = finish(command)

    assert (code, fields["verdict"]) == (0, "VERIFIED")
    for _ in ("left open", "saved"):
        page.wait_for_load_state()
        assert "Recorded as VERIFIED" in page.inner_text("#result #verdict")
        assert visible_texts(page, ".attempt .tag") == ["refused: passes-on-buggy", "VERIFIED"]
        assert visible_texts(page, ".attempt .on-buggy b") == ["✓", "✕"]
        assert len(visible_texts(page, "h1")) == 1 and not visible_texts(page, "aside")
        refused = page.locator("body > .attempt .listing").first.text_content()
        assert MARKUP in refused and "# [redacted]" in refused and SECRET not in page.content()
        assert not page.locator("img, script").count() and fits_a_phone(page)
        page.goto(command.file.as_uri())


def test_an_investigation_that_shows_nothing_ends_in_the_reason(exf, page, shop, tmp_path):
    args = ["--claim", "It raises", "--repo", shop, "--buggy", "HEAD~1", "--fixed", "HEAD", "--attempts", 1]
    with watched(exf, "investigate", *args, "--agent", scripted(tmp_path / "agent", "true")) as command:
        code, fields = finish(command)
    page.goto(command.file.as_uri())
    assert (code, fields["reason"]) == (1, "no-test")
    assert "UNCERTAIN (no-test)" in page.inner_text("#result") and fields["message"] in page.inner_text("#result")


def test_a_batch_streams_its_fixes_and_ends_in_the_report_and_the_case_files(exf, page, shop, tmp_path):
    manifest = tmp_path / "fixes.csv"
    manifest.write_text("id,repo,fixed\nstock,shop,HEAD\ntypo,shop,<b>mian</b>\n")
    args = ["batch", manifest, "-o", tmp_path / "out", "--reruns", 2]

    def check_the_end():
        page.wait_for_load_state()
        assert "1 of 2: 50%" in page.inner_text("#yield") and "missing-revision" in page.inner_text("#failures")
        assert "<b>mian</b>" in page.inner_text(".fix:has-text('not judged')")
        page.click(".case > summary")
        assert "Recorded as VERIFIED" in page.inner_text("[id='stock/verdict']")
        assert fits_a_phone(page)

    with watched(exf, *args) as command:
        page.goto(command.address, wait_until="commit")
        page.wait_for_selector(".under-way:has-text('stock')", state="attached")
        watched_result = finish(command)
    check_the_end()
    assert visible_texts(page, ".fix > h2 .on-buggy b") == ["✕"] * 2
    assert visible_texts(page, ".fix > h2 .on-fixed b") == ["✓"] * 2

    with watched(exf, *args) as resumed:
        assert finish(resumed) == watched_result
    page.goto(resumed.file.as_uri())
    check_the_end()
    unwatched = exf(*args, "--json")
    assert (unwatched.code, unwatched.data) == watched_result
