"""What the kernel says about a sandbox's use of disk and processes, read from inside it."""

# By name, since a test may replace what the module holds.
from os import O_RDONLY, ST_RDONLY, close, listdir, read, statvfs
from os import open as open_descriptor

_CGROUP_EVENTS = ("/sys/fs/cgroup/pids.events", "/sys/fs/cgroup/pids/pids.events")  # versions 2 and 1
_MAX_FILE_BYTES = 1 << 20


def read_file(path: str) -> bytes:
    """Return the first megabyte of a file, or nothing if it cannot be read."""
    try:
        descriptor = open_descriptor(path, O_RDONLY)
        try:
            return read(descriptor, _MAX_FILE_BYTES)
        finally:
            close(descriptor)
    except OSError:
        return b""


def writable_places(work: str, variables: "dict[str, str]") -> "list[str]":
    """Return the folders in which a job with these variables writes."""
    return [work, variables.get("TMPDIR", "/tmp"), variables.get("HOME", "/tmp"), "/dev/shm"]


def least_room(places: "list[str]") -> float:
    """Return the free bytes of the fullest place, or infinity if none has a size."""
    room = float("inf")
    for place in places:
        try:
            disk = statvfs(place)
        except OSError:
            continue
        if disk.f_blocks > 0 and not disk.f_flag & ST_RDONLY:
            room = min(room, disk.f_bavail * disk.f_frsize)
    return room


def bytes_written() -> int:
    """Return how much this process, and the children that it has waited for, have written to any descriptor."""
    return _counter("/proc/self/io", b"wchar:")


def tasks_started() -> int:
    """Return the last process id that the sandbox gave out, which counts threads too."""
    fields = read_file("/proc/loadavg").split()
    return int(fields[-1]) if fields else 0


def tasks_alive() -> int:
    """Return the number of threads in all the processes of the sandbox."""
    try:
        processes = [name for name in listdir("/proc") if name.isdigit()]
    except OSError:
        return 0
    return sum(_counter(f"/proc/{name}/status", b"Threads:") for name in processes)


def tasks_refused() -> int:
    """Return how often a container's limit has refused a process or a thread. Under bubblewrap nothing counts that."""
    return sum(_counter(path, b"max") for path in _CGROUP_EVENTS)


def _counter(path: str, label: bytes) -> int:
    """Return the number after `label` in one of the kernel's files, or 0 if there is none."""
    for line in read_file(path).splitlines():
        fields = line.split()
        if fields[:1] == [label]:
            return int(fields[1])
    return 0
