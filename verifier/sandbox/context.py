"""What every command that may run code works with."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from verifier.sandbox.choose import SandboxName, choose_sandbox
from verifier.support.cache import Cache
from verifier.support.progress import SILENT, Progress

if TYPE_CHECKING:
    from verifier.sandbox.base import Sandbox


@dataclass
class Context:
    """A sandbox, a cache and a way to show progress. The sandbox is looked for only when something has to run."""

    sandbox_name: SandboxName = "auto"
    progress: Progress = SILENT
    cache: Cache = field(default_factory=Cache)
    image: str | None = None

    @cached_property
    def sandbox(self) -> "Sandbox":
        return choose_sandbox(self.sandbox_name, image=self.image)
