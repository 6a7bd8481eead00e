"""Fixes in Maven projects, with a real JDK, Maven and repository."""

import pytest

from tests.ecosystems.contract import FALSE_FIXES, Project, assert_refused, needs
from tests.ecosystems.junit.projects import MAVEN, POM, TAX, TAX_TEST, tax

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("exf"), needs("mvn", "javac")]


@pytest.mark.parametrize("name", FALSE_FIXES)
def test_a_false_fix_is_refused(tmp_path, name):
    assert_refused(MAVEN, name, tmp_path)


def module(name, dependencies=""):
    parent = "<parent><groupId>example.shop</groupId><artifactId>shop</artifactId><version>1.0</version></parent>"
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{parent}<artifactId>{name}</artifactId>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )


ON_CORE = "<dependency><groupId>example.shop</groupId><artifactId>core</artifactId><version>1.0</version></dependency>"
PARENT = POM.replace(
    "<properties>", "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules><properties>"
).replace(
    "<version>3.2.5</version>",
    "<version>3.2.5</version><configuration><argLine>@{coverage} -Dshop.unit=cent</argLine>"
    "<rerunFailingTestsCount>2</rerunFailingTestsCount></configuration>",
)
KINDS_OF_TEST = """\
package shop;
import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;
class TaxTest {
  static int tries;
  @org.junit.jupiter.params.ParameterizedTest @org.junit.jupiter.params.provider.ValueSource(ints = {0, -100})
  void refund(int net) { assertEquals("cent", System.getProperty("shop.unit")); assertEquals(0, Tax.of(net)); }
  @Test void flaky() { assertTrue(Tax.of(-5) == 0 && ++tries > 1); }
  @Nested @DisplayName("With a hook") class Hooked {
    @BeforeEach void before() { assertEquals(0, Tax.of(-100)); }
    @Test void prepared() { }
  }
}
"""
USES_A_NEW_NAME = "package shop;\nclass RateTest { @org.junit.jupiter.api.Test void rate() { Tax.rate(); } }\n"
MODULES = Project(
    buggy={
        "pom.xml": PARENT,
        "core/pom.xml": module("core"),
        "app/pom.xml": module("app", ON_CORE),
        f"core/{TAX}": MAVEN.buggy[TAX],
    },
    fix={
        f"core/{TAX}": tax("return net < 0 ? 0 : net / 5;", "public static int rate() { return 20; }"),
        f"app/{TAX_TEST}": KINDS_OF_TEST,
        "app/src/test/java/shop/RateTest.java": USES_A_NEW_NAME,
    },
    false_fixes={},
)


def test_a_fix_in_a_sibling_module_is_verified_with_surefires_settings_and_no_retries(tmp_path):
    packed = MODULES.pack(tmp_path, MODULES.fix).data
    assert packed["verdict"] == "VERIFIED", packed
    [concern] = packed["concerns"]
    assert concern["code"] == "new-test-fails"
    assert "TaxTest::flaky" in concern["message"]
    names = {test.removeprefix(f"app/{TAX_TEST}::") for test in packed["tests"]}
    assert names == {"TaxTest::refund[2]", "TaxTest.Hooked::prepared"}
