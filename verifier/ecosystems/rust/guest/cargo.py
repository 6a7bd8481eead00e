"""Set cargo up to work offline, alike for builds, tests and shells.

A request has `cargo_settings` (the text of cargo's configuration), `workspace` (the folder of its root manifest), and
`lock` (the name among the dependencies of a lock file to use if the workspace has none, or None).
"""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver

# A newer compiler has more lints, and a side that is given other tests has unused code. Neither may stop a build.
_WITHOUT_LINTS = '#!/bin/sh\nexec "$@" --cap-lints allow\n'


def target_folder(driver: Driver) -> Path:
    """Return the folder for what cargo builds. It is the same in every job, since test programs have it compiled in."""
    return Path(driver.request["outputs"]).with_name("target")


def write_script(driver: Driver, name: str, text: str) -> str:
    """Write an executable file outside the tree, and return its path."""
    path = Path(driver.request["outputs"]).with_name(name)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)
    return str(path)


def configure(driver: Driver) -> None:
    """Give this process the variables and the settings for cargo. The run's own variables come first."""
    home = Path(os.environ["HOME"], ".cargo")
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(driver.request["cargo_settings"], encoding="utf-8")
    variables = {
        "CARGO_HOME": str(home),
        "CARGO_NET_OFFLINE": "true",
        "CARGO_INCREMENTAL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "false",
        "CARGO_PROFILE_TEST_DEBUG": "false",
        "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
        "RUSTC_WRAPPER": "",  # a project's settings may name a compiler cache, which is not packed
        "RUSTC_WORKSPACE_WRAPPER": write_script(driver, "rustc-without-lints", _WITHOUT_LINTS),
        "INSTA_UPDATE": "no",  # the snapshot library would otherwise write beside the tests
        "INSTA_WORKSPACE_ROOT": os.path.join(driver.work, driver.request["workspace"]),
    }
    for name, value in variables.items():
        os.environ.setdefault(name, value)
    os.environ["CARGO_TARGET_DIR"] = str(target_folder(driver))
    (target_folder(driver) / "tmp").mkdir(parents=True, exist_ok=True)


def add_lock(driver: Driver) -> None:
    """Put the exhibit's lock file into a workspace that has none."""
    lock = Path(driver.work, driver.request["workspace"], "Cargo.lock")
    if driver.request["lock"] and lock.parent.is_dir() and not os.path.lexists(lock):
        shutil.copyfile(Path(driver.request["dependencies"], driver.request["lock"]), lock)


def test_command(driver: Driver) -> list[str]:
    """Return the `cargo test` for the request's `cargo_args`, which reports on standard output as JSON."""
    return ["cargo", "test", "--ignore-rust-version", "--message-format=json", *driver.request["cargo_args"]]
