"""Fixes that are tested by a command of the author's: CTest, and a script that writes its own report."""

import pytest

from tests.ecosystems.contract import FALSE_FIXES, Project, assert_refused, assert_verified, needs
from tests.ecosystems.junit.projects import CMAKE_LISTS, CTEST, c_tax, c_test
from tests.helpers.cli import call

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("exf")]
needs_cmake = needs("cmake", "make", "gcc")


@needs_cmake
def test_a_c_fix_is_verified_and_replayed(tmp_path):
    packed = assert_verified(CTEST, tmp_path)
    assert packed["tests"] == ["tests/test_tax.c::refund"]
    assert call("verify", tmp_path / "fix.exf").code == 0


@needs_cmake
@pytest.mark.parametrize("name", FALSE_FIXES)
def test_a_false_fix_is_refused(tmp_path, name):
    assert_refused(CTEST, name, tmp_path)


@needs_cmake
def test_registering_a_test_differently_is_no_fix(tmp_path):
    project = Project(CTEST.buggy | c_test("return 1;"), {}, {}, CTEST.options)
    changes = {
        "tax.c": c_tax("return net / 5 + 0;"),
        "CMakeLists.txt": f"{CMAKE_LISTS}add_test(refund test_tax usual)\n",
    }
    done = project.pack(tmp_path, changes, "--test", "tests/test_tax.c::refund")
    assert done.data["reason"] == "passes-on-buggy", done


def report(result):
    return f'<testsuite><testcase classname="shop" name="tax">{result}</testcase></testsuite>'


def pack_script(folder, script, *options, files=None):
    """Pack a fix to the file `rate`, which the script tests."""
    buggy = {"rate": "10\n", "tests/run.sh": "", **(files or {})}
    project = Project(buggy, {}, {}, ["--command", "sh tests/run.sh", "--junit-xml", "out*.xml"])
    return project.pack(folder, {"rate": "20\n", "tests/run.sh": script}, *options)


def script(on_fixed):
    on_buggy = f"echo '{report('<failure/>')}' > out.xml; exit 1"
    return f"read rate < rate\nif [ $rate = 20 ]; then {on_fixed}; else {on_buggy}; fi\n"


WRITE_A_PASS = f"echo '{report('')}' > out.xml"


def test_any_command_that_writes_a_report_can_prove_a_fix(tmp_path):
    done = pack_script(tmp_path, script(WRITE_A_PASS), "--waive", "data-only")
    assert (done.data["verdict"], done.data["tests"]) == ("QUALIFIED", ["tests/run.sh::shop::tax"]), done


@pytest.mark.parametrize("on_fixed", ["touch out-old.xml", "cp saved.xml out.xml"])
def test_a_committed_report_does_not_count(tmp_path, on_fixed):
    files = {"out-old.xml": report("") + "\n", "saved.xml": report(" ")}
    done = pack_script(tmp_path, script(on_fixed), "--waive", "data-only", files=files)
    assert done.data["reason"] == "setup-error", done
    assert "wrote no out*.xml" in done.data["message"]


def test_a_pass_with_a_failing_exit_status_does_not_count(tmp_path):
    done = pack_script(tmp_path, script(f"{WRITE_A_PASS}; exit 1"), "--waive", "data-only")
    assert done.data["reason"] == "crashed", done


def test_a_report_of_ctest_does_not_count_if_exf_did_not_start_it(tmp_path):
    as_ctest_writes = script(WRITE_A_PASS).replace('classname="shop"', 'status="run" classname="tax"')
    done = pack_script(tmp_path, as_ctest_writes, "--waive", "data-only")
    assert done.data["reason"] == "not-run", done


def test_a_build_may_not_edit_the_tests(tmp_path):
    done = pack_script(tmp_path, script(WRITE_A_PASS), "--build", "sh -c 'echo >> tests/run.sh'")
    assert "the build wrote to tests/run.sh" in done.data["message"], done
