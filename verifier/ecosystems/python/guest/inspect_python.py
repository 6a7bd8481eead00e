"""Print, as JSON, what must be known of this interpreter to capture it. Run with `-I -S`."""

import json
import os
import platform
import sys
import sysconfig


def libc() -> str:
    """Return the C library's name and version, such as `glibc-2.36`."""
    try:
        return "-".join((os.confstr("CS_GNU_LIBC_VERSION") or "").split())
    except (OSError, ValueError):
        return musl()


def musl() -> str:
    """Return musl's name and version, which only its loader's usage text gives."""
    import glob
    import re
    import subprocess

    for loader in glob.glob("/lib/ld-musl-*.so.1"):
        found = re.search(rb"Version (\d+\.\d+)", subprocess.run([loader], stderr=subprocess.PIPE).stderr)
        if found:
            return "musl-" + found.group(1).decode()
    return ""


def base_executable(prefix: str) -> str:
    """Return the base installation's program. A virtual environment may hold a copy of it, and not a link."""
    own = os.path.realpath(sys.executable)
    base = os.path.join(prefix, "bin", "python" + (sysconfig.get_config_var("LDVERSION") or ""))
    return own if own.startswith(prefix + os.sep) or not os.path.isfile(base) else os.path.realpath(base)


def main() -> None:
    prefix = os.path.realpath(sys.base_prefix)
    base = {"base": sys.base_prefix, "installed_base": sys.base_prefix}
    facts = {
        "implementation": sys.implementation.name,
        "version": platform.python_version(),
        "platform": sys.platform + "-" + platform.machine().lower(),
        "libc": libc(),
        "executable": base_executable(prefix),
        "prefix": prefix,
        "built_prefix": sysconfig.get_config_var("prefix") or prefix,
        "stdlib": os.path.relpath(os.path.dirname(os.__file__), sys.base_prefix),
        "include": os.path.relpath(sysconfig.get_path("include", "posix_prefix", base), sys.base_prefix),
        "multiarch": sysconfig.get_config_var("MULTIARCH") or "",
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
