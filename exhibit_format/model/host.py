"""Where tests ran, as far as whoever signs chose to say (spec §4.6)."""

from msgspec import Struct

from exhibit_format.model.fields import Count, Platform, Sha256


class Host(Struct, frozen=True, kw_only=True):
    """`machine` is a digest of the machine under the exhibit's own salt, so it links no two exhibits."""

    platform: Platform
    sandbox: str | None = None
    cpus: Count | None = None
    machine: Sha256 | None = None
