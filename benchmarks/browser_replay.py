"""Replay exhibits on the page that `exf page` writes, in headless Chromium with no network, and time each replay.

usage: python benchmarks/browser_replay.py PAGE EXHIBIT...

The clock runs from the press of the button to the outcome. CPU seconds are those of all the browser's processes.
"""

import argparse
import json
import os
import shutil
import time
from pathlib import Path

from playwright.sync_api import Browser, CDPSession, sync_playwright

OUTCOME = "#replay [data-outcome]"
NO_NETWORK = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


def cpu_by_process(session: CDPSession) -> dict[int, float]:
    """Return the CPU seconds that each living process of the browser has used."""
    return {process["id"]: process["cpuTime"] for process in session.send("SystemInfo.getProcessInfo")["processInfo"]}


def measure(browser: Browser, page_file: Path, exhibit: Path, *, with_logs: bool) -> dict[str, object]:
    """Replay one exhibit in a new tab, and return its outcome and times."""
    page = browser.new_page(offline=True)
    page.set_default_timeout(300_000)
    page.goto(page_file.resolve().as_uri())
    page.set_input_files("#file", exhibit)
    page.click("#open")  # no signer is trusted, so the page asks before it decompresses
    page.wait_for_selector(f"#replay-start, {OUTCOME}")

    session = browser.new_browser_cdp_session()
    before = cpu_by_process(session)
    after = dict(before)
    started = time.monotonic()
    if page.is_visible("#replay-start"):
        page.click("#replay-start")
    while not page.is_visible(OUTCOME):
        page.wait_for_timeout(250)
        after |= cpu_by_process(session)  # the frame's process ends with the replay, so it is read as it goes
    result: dict[str, object] = {
        "exhibit": exhibit.stem,
        "outcome": page.get_attribute(OUTCOME, "data-outcome"),
        "cause": page.get_attribute(OUTCOME, "data-cause"),
        "seconds": round(time.monotonic() - started, 1),
        "cpu_seconds": round(sum(after.values()) - sum(before.values()), 1),
        "text": page.inner_text(OUTCOME),
    }
    if with_logs:
        result["logs"] = page.locator("#replay .log").all_text_contents()
    page.close()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", type=Path)
    parser.add_argument("exhibits", type=Path, nargs="+")
    parser.add_argument("--logs", action="store_true", help="also print the output of each run")
    arguments = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=NO_NETWORK, chromium_sandbox=os.geteuid() != 0
        )
        for exhibit in arguments.exhibits:
            print(json.dumps(measure(browser, arguments.page, exhibit, with_logs=arguments.logs)), flush=True)
        browser.close()


if __name__ == "__main__":
    main()
