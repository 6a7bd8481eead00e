"""Build the seccomp filter that keeps a bubblewrap job from the system calls that Docker's default profile refuses.

The filter is a classic BPF program, which the kernel runs for each call. A call that is newer than this module
gets ENOSYS, so that a C library falls back to an older one.
"""

import errno
import struct
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

REFUSED = (
    # Mounts and namespaces
    *("chroot", "fsconfig", "fsmount", "fsopen", "fspick", "mount", "mount_setattr", "move_mount", "open_tree"),
    *("open_by_handle_at", "pivot_root", "setns", "umount", "umount2", "unshare"),
    # Parts of the kernel that are large, and that no namespace confines
    *("add_key", "bpf", "fanotify_init", "io_uring_enter", "io_uring_register", "io_uring_setup", "keyctl"),
    *("lookup_dcookie", "perf_event_open", "request_key", "uprobe", "userfaultfd"),
    *("lsm_get_self_attr", "lsm_list_modules", "lsm_set_self_attr"),
    # Other processes, and the placement of memory
    *("kcmp", "pidfd_getfd", "process_madvise"),
    *("get_mempolicy", "mbind", "migrate_pages", "move_pages", "set_mempolicy", "set_mempolicy_home_node"),
    # The machine's administration
    *("acct", "clock_settime", "clock_settime64", "delete_module", "finit_module", "init_module", "ioperm", "iopl"),
    *("kexec_file_load", "kexec_load", "pciconfig_iobase", "pciconfig_read", "pciconfig_write", "quotactl"),
    *("quotactl_fd", "reboot", "setdomainname", "sethostname", "settimeofday", "stime", "swapoff", "swapon"),
    *("syslog", "vhangup"),
    # Obsolete calls
    *("nice", "oldfstat", "oldlstat", "oldolduname", "oldstat", "olduname", "readdir", "sgetmask", "sigaction"),
    *("signal", "sigpending", "sigsuspend", "ssetmask", "sysfs", "ustat", "vm86", "vm86old"),
)
_NEWEST_ALLOWED = "removexattrat"  # Linux 6.13
_ARM_CALLS = ("breakpoint", "cacheflush", "set_tls")  # numbered far above the others
# Its flags lie in memory, where a filter cannot read them. After ENOSYS, a C library uses `clone`.
_UNREADABLE = "clone3"

_NAMESPACE_FLAGS = 0x7E020000  # each CLONE_NEW* that `clone` takes
_REFUSED_SOCKET_FAMILIES = (38, 40)  # AF_ALG and AF_VSOCK
_ALLOWED_PERSONALITIES = (0, 0x8, 0x20000, 0x20008, 0xFFFFFFFF)  # Linux, 32 bits, an old `uname`, both, and a query

# For each platform, its tables of calls with their AUDIT_ARCH values. A 64-bit kernel also runs 32-bit programs.
_TABLES = {
    "linux-x86_64": {"x86_64": 0xC000003E, "i386": 0x40000003},
    "linux-aarch64": {"arm64": 0xC00000B7, "arm": 0x40000028},
}

_LOAD, _JUMP, _IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x05, 0x15, 0x25, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16  # offsets in struct seccomp_data; the last is the low 32 bits


class _Instruction(NamedTuple):
    """One BPF instruction. A test skips `if_true` or `if_false` instructions."""

    operation: int
    value: int
    if_true: int = 0
    if_false: int = 0


_ALLOW = _Instruction(_RETURN, 0x7FFF0000)
_REFUSE = _Instruction(_RETURN, 0x00050000 | errno.EPERM)
_NO_SUCH_CALL = _Instruction(_RETURN, 0x00050000 | errno.ENOSYS)


@cache
def filter_for(platform: str) -> bytes | None:
    """Return the filter for a machine, as `bwrap --seccomp` reads it, or None if exf has none for its processor."""
    if platform not in _TABLES:
        return None
    import system_calls  # it is installed only on Linux

    program = [_Instruction(_LOAD, _ARCHITECTURE)]
    for table, architecture in _TABLES[platform].items():
        rules = _rules(system_calls.syscalls().load_arch_table(table))
        program += [_Instruction(_IF_EQUAL, architecture, if_true=1), _Instruction(_JUMP, len(rules)), *rules]
    program.append(_NO_SUCH_CALL)
    return b"".join(struct.pack("=HBBI", each.operation, each.if_true, each.if_false, each.value) for each in program)


def _rules(numbers: Mapping[str, int]) -> list[_Instruction]:
    """Return the instructions that decide every call of one table."""
    decisions = {name: [_REFUSE] for name in REFUSED if name in numbers}
    decisions[_UNREADABLE] = [_NO_SUCH_CALL]
    decisions["socket"] = _by_first_argument(_IF_EQUAL, _REFUSED_SOCKET_FAMILIES, _REFUSE, otherwise=_ALLOW)
    decisions["personality"] = _by_first_argument(_IF_EQUAL, _ALLOWED_PERSONALITIES, _ALLOW, otherwise=_REFUSE)
    decisions["clone"] = _by_first_argument(_IF_ANY_BIT, [_NAMESPACE_FLAGS], _REFUSE, otherwise=_ALLOW)

    rules = [_Instruction(_LOAD, _NUMBER)]
    for name, decision in decisions.items():
        rules += [_Instruction(_IF_EQUAL, numbers[name], if_false=len(decision)), *decision]
    known = [number for name, number in numbers.items() if number <= numbers[_NEWEST_ALLOWED] or name in _ARM_CALLS]
    for first, last in _ranges(known):
        rules += [_Instruction(_IF_ABOVE, last, if_true=2), _Instruction(_IF_AT_LEAST, first, if_false=1), _ALLOW]
    return [*rules, _NO_SUCH_CALL]


def _by_first_argument(
    test: int, values: Iterable[int], answer: _Instruction, *, otherwise: _Instruction
) -> list[_Instruction]:
    """Return instructions that give `answer` if the call's first argument passes `test` with one of the values."""
    instructions = [_Instruction(_LOAD, _FIRST_ARGUMENT)]
    for value in values:
        instructions += [_Instruction(test, value, if_false=1), answer]
    return [*instructions, otherwise]


def _ranges(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Return the first and the last of each run of consecutive numbers."""
    ranges: list[tuple[int, int]] = []
    for number in sorted(set(numbers)):
        first = number
        if ranges and ranges[-1][1] == number - 1:
            first, _ = ranges.pop()
        ranges.append((first, number))
    return ranges
