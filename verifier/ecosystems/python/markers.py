"""The variables of requirement markers, for a runtime rather than for the host."""


def marker_environment(version: str, machine: str) -> dict[str, str]:
    """Every variable is given, so that none is taken from the host."""
    return {
        "implementation_name": "cpython",
        "implementation_version": version,
        "os_name": "posix",
        "platform_machine": machine,
        "platform_python_implementation": "CPython",
        "platform_release": "0",
        "platform_system": "Linux",
        "platform_version": "",
        "python_full_version": version,
        "python_version": ".".join(version.split(".")[:2]),
        "sys_platform": "linux",
    }
