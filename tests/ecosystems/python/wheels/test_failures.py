from pathlib import Path

from verifier.ecosystems.python.wheels.failures import explain_failure


def test_a_compiler_on_the_host_is_no_remedy_under_docker():
    log = b"error: [Errno 2] No such file or directory: 'gcc'"
    hints = {name: explain_failure("it", log, None, Path("log"), name).hint for name in ("bwrap", "docker")}
    assert hints["bwrap"].startswith("install the compiler")
    assert "--sandbox bwrap" in hints["docker"] and "install the" not in hints["docker"]
