"""Programs and shared libraries: what they load, and their bytes without symbols. Nothing here runs one."""

import io
from dataclasses import dataclass
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.common.utils import struct_parse
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile


@dataclass(frozen=True)
class Linkage:
    """What an ELF program or shared library loads."""

    machine: tuple[str, int]  # only binaries that agree on this can load each other
    loader: str | None
    needed: tuple[str, ...]
    search_path: tuple[str, ...]


@dataclass(frozen=True)
class Binary(Linkage):
    """An ELF program or shared library."""

    stripped: bytes


def read_linkage(data: bytes) -> Linkage | None:
    """Return what these bytes load, or None if they are not ELF."""
    if not data.startswith(b"\x7fELF"):
        return None
    try:
        linkage, _ = _linkage_and_ranges(ELFFile(io.BytesIO(data)))
    except ELFError:
        return None
    return linkage


def read_binary(data: bytes) -> Binary | None:
    """Return what these bytes load and their stripped form, or None if they are not ELF."""
    if not data.startswith(b"\x7fELF"):
        return None
    try:
        elf = ELFFile(io.BytesIO(data))
        linkage, loaded = _linkage_and_ranges(elf)
        return Binary(**vars(linkage), stripped=_strip(elf, data, loaded))
    except ELFError:
        return None


def _linkage_and_ranges(elf: Any) -> tuple[Linkage, list[tuple[int, int]]]:
    """Return what a binary loads, and which ranges of its own bytes are loaded."""
    segments = list(elf.iter_segments())
    loaders = [segment.get_interp_name() for segment in segments if segment["p_type"] == "PT_INTERP"]
    tags = []
    for segment in segments:
        if segment["p_type"] == "PT_DYNAMIC":
            tags.extend(segment.iter_tags())
    search_path = []
    for kind in ("runpath", "rpath"):
        for tag in tags:
            if hasattr(tag, kind):
                search_path.extend(getattr(tag, kind).split(":"))
    loaded = [(segment["p_offset"], segment["p_offset"] + segment["p_filesz"]) for segment in segments]
    linkage = Linkage(
        machine=(elf["e_machine"], elf.elfclass),
        loader=loaders[0] if loaders else None,
        needed=tuple(tag.needed for tag in tags if hasattr(tag, "needed")),
        search_path=tuple(search_path),
    )
    return linkage, loaded


def _strip(elf: Any, data: bytes, loaded: list[tuple[int, int]]) -> bytes:
    """Return the binary with only the byte ranges in `loaded`, and the section table, which a linker reads.

    What is loaded stays where it is. The entries of other sections become null.
    """
    if not loaded or not elf["e_shnum"] or max(end for _, end in loaded) > len(data):
        return data
    file_header = (0, elf["e_ehsize"])
    segment_table = (elf["e_phoff"], elf["e_phoff"] + elf["e_phnum"] * elf["e_phentsize"])
    loaded = [*loaded, file_header, segment_table]
    kept = bytearray(max(end for _, end in loaded))
    for start, end in loaded:
        kept[start:end] = data[start:end]
    table = bytearray()
    for number in range(elf["e_shnum"]):
        start = elf["e_shoff"] + number * elf["e_shentsize"]
        raw = data[start : start + elf["e_shentsize"]]
        section = struct_parse(elf.structs.Elf_Shdr, elf.stream, start)
        if number == elf["e_shstrndx"]:
            names = data[section.sh_offset : section.sh_offset + section.sh_size]
            section.sh_offset = len(kept)
            kept += names
            kept += bytes(-len(kept) % 8)  # the table that follows is aligned
            raw = elf.structs.Elf_Shdr.build(section)
        elif not section.sh_flags & SH_FLAGS.SHF_ALLOC:
            raw = bytes(len(raw))
        table += raw
    width = elf.elfclass // 8
    e_shoff = 24 + 2 * width  # after the identification, type, machine, version, entry point and e_phoff
    kept[e_shoff : e_shoff + width] = len(kept).to_bytes(width, "little" if elf.little_endian else "big")
    return bytes(kept + table)
