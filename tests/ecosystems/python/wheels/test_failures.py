from functools import partial
from pathlib import Path

from verifier.ecosystems.python.plan.resolve import missing_build_tools
from verifier.ecosystems.python.wheels.contents import read_contents
from verifier.ecosystems.python.wheels.failures import explain_failure
from verifier.sandbox.processes import call_limited


def test_a_compiler_on_the_host_is_no_remedy_under_docker():
    log = b"error: [Errno 2] No such file or directory: 'gcc'"
    hints = {name: explain_failure("it", log, None, Path("log"), name).hint for name in ("bwrap", "docker")}
    assert "use a linux-aarch64 machine" in explain_failure("it", log, None, Path("log"), "bwrap", "linux-aarch64").hint
    assert hints["bwrap"].startswith("install the compiler")
    assert "--sandbox bwrap" in hints["docker"] and "install the" not in hints["docker"]


def test_setup_requirements_are_named_and_the_network_is_not_blamed():
    log = b"Download error on x: Name or service not known\nerror: setup_requires names jinja2>=2.7\n"
    assert explain_failure("it", log, None, Path("log"), "bwrap").details["requirements"] == ["jinja2>=2.7"]
    assert explain_failure("it", log.splitlines()[0], None, Path("log"), "bwrap").reason == "build-failed"


def test_a_build_error_comes_back_from_another_process_with_its_status_and_reason(tmp_path):
    wheel = tmp_path / "a-1-py3-none-any.whl"
    wheel.write_bytes(b"no archive")
    error = call_limited(partial(read_contents, wheel), None).error
    assert (error.status, error.reason) == ("cannot-run", "build-failed")


def test_a_script_may_ask_for_a_well_known_tool_in_its_own_words():
    log = b"ImportError: Numpy 1.10 or later must be installed to use this package\n"
    assert missing_build_tools(explain_failure("it", log, None, Path("log"), "bwrap")) == ["numpy"]
