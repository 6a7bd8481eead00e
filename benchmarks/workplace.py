"""The folder that holds the installed programs and the inputs. What is there from an earlier run is used again."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.measuring import Command, in_turn

ROOT = Path(__file__).resolve().parent.parent

# model-signing imports pyOpenSSL without requiring it.
PEERS = ("bagit", "in-toto", "model-signing", "pyopenssl", "reprozip", "reprounzip")


@dataclass(eq=False)
class Workplace:
    """`trees` are two folders or sdists. `scale` shrinks every generated input and every count of rounds."""

    folder: Path
    trees: tuple[Path, Path] | None = None
    scale: float = 1
    installed_exf: Path | None = None

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        place, done = self.folder / name, self.folder / f"{name}.done"
        if not done.exists():
            print(f"Preparing {name}", file=sys.stderr)
            make(self.emptied(name))
            done.touch()
        return place

    def emptied(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir(parents=True)
        return self.folder / name

    def exf(self, *arguments: object, home: Path | None = None) -> Command:
        return Command([self._exf_program, *arguments], env={"EXF_HOME": str(home or self.folder / "home")})

    def verify(self, exhibit: Path, *options: object, home: Path | None = None) -> Command:
        return self.exf("verify", exhibit, "--signer", self.folder / "home" / "key.pub", *options, home=home)

    def peer(self, program: str) -> Path:
        return self._venv("venv-peers", *PEERS) / program

    @cached_property
    def python_with_pytest(self) -> Path:
        return self._venv("venv-pytest", "pytest") / "python"

    @property
    def python_of_exf(self) -> Path:
        """A Python that has exf's libraries."""
        return Path(sys.executable) if self.installed_exf else self._exf_program.with_name("python")

    @cached_property
    def _exf_program(self) -> Path:
        """As a user has it: from a wheel, in an environment of its own, with its bytecode compiled."""
        if self.installed_exf:
            return self.installed_exf
        programs = self._venv("venv-exf", ROOT)
        Command([programs / "pip", "install", ROOT]).run()  # pip installs a folder afresh, with any new dependency
        return programs / "exf"

    def _venv(self, name: str, *requirements: object) -> Path:
        def make(place: Path) -> None:
            install = Command([place / "bin" / "pip", "install", *requirements])
            in_turn(Command([sys.executable, "-m", "venv", place]), install)

        return self.kept(name, make) / "bin"
