"""What exf reads from a Maven project's files before anything runs."""

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from tests.ecosystems.junit.projects import TAX_TEST, tax_test
from verifier.ecosystems.junit.plan import poms
from verifier.ecosystems.junit.plan.discovery import MavenDiscovery


def tree(files):
    objects = ObjectStore("sha256")
    return Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()})


def test_only_tests_whose_code_changed_are_tried():
    nested = "@Nested class Inner { @ParameterizedTest void rate(int a) {} } @BeforeTest void hook() {}"
    before, after = tree({TAX_TEST: tax_test()}), tree({TAX_TEST: tax_test(nested).replace("(20,", "( /* net */ 20,")})
    assert MavenDiscovery().changed_tests(TAX_TEST, before, after) == [f"{TAX_TEST}::TaxTest.Inner::rate"]


def test_a_changed_abstract_test_runs_through_its_subclasses():
    base, subclass, helper = (f"src/test/java/{name}.java" for name in ("BaseTest", "ListTest", "TestData"))
    project = tree(
        {
            base: "abstract class BaseTest { @Test void empty() {} }",
            subclass: "class ListTest extends BaseTest {}",
            helper: "class TestData { public void testable() {} }",
        }
    )
    assert MavenDiscovery().test_modules(project, [base, helper]) == []
    assert MavenDiscovery().related_modules(project, [base]) == [subclass]


def test_a_module_is_built_from_the_outermost_pom_that_lists_it():
    contents = {
        "pom.xml": "<modules><module>libs/</module></modules><properties><jdk>21</jdk></properties>",
        "libs/pom.xml": "<profiles><profile><modules><module>a</module></modules></profile></profiles>",
        "libs/a/pom.xml": "<properties><maven.compiler.release>${jdk}</maven.compiler.release></properties>",
        "example/pom.xml": "<properties><maven.compiler.source>1.8</maven.compiler.source></properties>",
    }
    project = tree({path: f"<project>{text}</project>" for path, text in contents.items()})
    assert poms.module_of(project, "libs/a/src/test/java/ATest.java") == "libs/a"
    assert [poms.reactor_of(project, each) for each in (["libs/a"], ["example"], ["libs/a", "example"])] == [
        "",
        "example",
        None,
    ]
    assert [poms.release_needed(project, [each]) for each in ("libs/a", "example", "libs")] == [21, 8, None]
