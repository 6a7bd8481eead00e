"""The reader of JUnit XML, and what is made of the failures and names in it."""

import io

import pytest

from verifier.ecosystems.junit.guest import junit_xml, surefire_names
from verifier.ecosystems.junit.guest.compile_errors import compile_errors
from verifier.ecosystems.junit.guest.java_failures import JavaSources
from verifier.ecosystems.junit.guest.junit_xml import BadReport, Case, name_in_id, read_report, status_agrees


def report(text):
    return read_report(io.BytesIO(text if isinstance(text, bytes) else text.encode()))


def suite(inside, attributes=""):
    return report(f"<testsuites><testsuite name='s' {attributes}>{inside}</testsuite></testsuites>")


@pytest.mark.parametrize(
    ("attributes", "children", "outcome"),
    [
        ("", "", "passed"),
        ("status='run' result='completed'", "<properties><property name='a'/></properties>", "passed"),
        ("", "<system-out><![CDATA[<failure/>]]></system-out>", "passed"),
        ("", "<failure/>", "failed"),
        ("", "<skipped/><error message='in teardown'/>", "failed"),
        ("", "<failure/><skipped/>", "failed"),
        ("", "<flakyFailure type='E'><stackTrace>x</stackTrace></flakyFailure>", "failed"),
        ("status='fail'", "", "failed"),
        ("", "<skipped type='pytest.xfail'/>", "skipped"),
        ("status='notrun' result='suppressed'", "", "skipped"),
        ("status='disabled'", "", "skipped"),
        ("status='run' result='skipped'", "", "skipped"),
        ("", "<todo/>", "skipped"),
    ],
)
def test_a_test_has_passed_only_if_nothing_says_otherwise(attributes, children, outcome):
    [case] = suite(f"<testcase name='t' {attributes}>{children}</testcase>").cases
    assert (case.suite, case.name, case.outcome) == ("s", "t", outcome)


def test_a_testcase_in_printed_output_is_no_result():
    printed = "<system-out><testsuite><testcase name='forged'/></testsuite></system-out>"
    cases = suite(f"{printed}<testcase name='real'><failure/>{printed}</testcase>").cases
    assert [(case.name, case.outcome) for case in cases] == [("real", "failed")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_a_report_is_read_in_the_encoding_that_it_declares(encoding):
    declared = encoding.removesuffix("-sig")
    text = f"<?xml version='1.0' encoding='{declared}'?>\r\n<testsuite><testcase name='é'/></testsuite>"
    assert report(text.encode(encoding)).cases[0].name == "é"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "not well-formed"),
        ("<testsuite><testcase name='cut off'/>", "not well-formed"),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite>&b;</testsuite>", "document type"),
        ("<project><testcase name='t'/></project>", "its root is <project>"),
        ("<testsuite>" * 65, "nested"),
        ("<testsuite>" + "<testcase/>" * 4 + "</testsuite>", "more than 3 tests"),
        ("<testsuite/>" + " " * 1000, "larger than"),
    ],
)
def test_a_malformed_or_oversized_report_is_refused(monkeypatch, text, problem):
    monkeypatch.setattr(junit_xml, "MAX_TESTS", 3)
    monkeypatch.setattr(junit_xml, "MAX_REPORT_BYTES", 1000)
    with pytest.raises(BadReport, match=problem):
        report(text)


@pytest.mark.parametrize(
    ("children", "counts", "statuses"),
    [
        ("", "failures='0'", [0]),
        ("<skipped/>", "", [0]),
        ("<failure/>", "failures='1'", [1, 8]),
        ("<failure/><rerunFailure/>", "", [1, 8]),
        ("<flakyFailure/>", "", [0, 1, 8]),
        ("", "errors='1'", []),
    ],
)
def test_the_exit_status_has_to_agree_with_the_report(children, counts, statuses):
    reports = [suite(f"<testcase name='t'>{children}</testcase>", counts)]
    assert [status for status in (-11, 0, 1, 8) if status_agrees(status, reports)] == statuses


@pytest.mark.parametrize(
    ("name", "spelled"), [("a::b", "a.b"), ("a[x::y]", "a[x.y]"), ("a[1] b", "a(1] b"), ("[1]", "(1]"), (":a", "a")]
)
def test_a_name_cannot_pass_for_a_group(name, spelled):
    assert name_in_id(name) == spelled


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("rate", "rate"),
        ("rate(int, String[])[2]", "rate[2]"),
        ("rate{int}[2]", "rate[2]"),
        ("rate[0: a]", "rate[0: a]"),
    ],
)
def test_surefires_versions_give_the_same_ids(name, spelled):
    assert surefire_names.id_of(Case("", "shop.A$B", name), "A.java") == f"A.java::A.B::{spelled}"


def test_a_stack_overflow_has_no_frame_since_it_strikes_anywhere():
    sources = JavaSources(["src/main/java/shop/Tax.java"], [])

    def described(exception):
        trace = f"{exception}: deep\n\tat shop.Tax.of(Tax.java:5)\n"
        return sources.describe(Case("", "", "t", exception=exception, detail=trace))

    assert described("java.lang.Error")["line"] == 5
    assert described("java.lang.StackOverflowError") == {"exception": "java.lang.StackOverflowError", "message": "deep"}


def test_reflection_in_a_test_can_show_a_new_name():
    sources = JavaSources(["src/main/java/shop/Tax.java"], ["src/test/java/shop/TaxTest.java"])

    def missing_name(frame):
        trace = f"\tat java.base/java.lang.Class.getMethod(Class.java:1)\n\tat app//{frame}\n"
        case = Case("", "", "t", exception="java.lang.NoSuchMethodException", message="shop.Tax.rate()", detail=trace)
        return sources.describe(case)["new_name"]

    assert missing_name("shop.TaxTest.t(TaxTest.java:5)") == "shop.Tax.rate()"
    assert missing_name("shop.Tax.load(Tax.java:5)") is None


@pytest.mark.parametrize(
    ("output", "file", "name"),
    [
        ("[ERROR] /w/A.java:[3,4] cannot find symbol\n  symbol:   method rate()", "/w/A.java", "rate"),
        ("A.java:3: error: cannot find symbol\n  new B();\n      ^\n  symbol: class B", "A.java", "B"),
        ("[ERROR] /w/A.java:[3,4] incompatible types: int cannot be converted to String", "/w/A.java", None),
        ("t/a.c:3:4: error: 'RATE' undeclared (first use in this function)", "t/a.c", "RATE"),
        ("t/a.c:3:4: error: 'struct tax' has no member named 'rate'", "t/a.c", "rate"),
        ("t/a.c:1:10: fatal error: rate.h: No such file or directory", "t/a.c", "rate.h"),
        ("a.c:(.text+0x1e): undefined reference to `rate'", "a.c", "rate"),
        ("/opt/cc/bin/ld: /w/t/a.c:7: undefined reference to `rate'", "/w/t/a.c", "rate"),
        ("t/a.c:3:4: error: expected ';' before 'return'", "t/a.c", None),
    ],
)
def test_a_missing_name_is_told_from_other_compile_errors(output, file, name):
    assert [(error.file, error.missing_name) for error in compile_errors(output)] == [(file, name)]
