"""A small Maven project and a small CMake project, each with an honest fix and the six false ones."""

from tests.ecosystems.contract import Project

TAX = "src/main/java/shop/Tax.java"
TAX_TEST = "src/test/java/shop/TaxTest.java"

POM = """\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example.shop</groupId><artifactId>shop</artifactId><version>1.0</version>
  <properties><maven.compiler.release>11</maven.compiler.release></properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version><scope>test</scope>
  </dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
    <plugin>
      <artifactId>maven-enforcer-plugin</artifactId><version>3.5.0</version>
      <executions><execution><goals><goal>enforce</goal></goals></execution></executions>
      <configuration><rules><alwaysFail/></rules></configuration>
    </plugin>
  </plugins></build>
</project>
"""


def tax(body, more=""):
    return f"package shop;\npublic class Tax {{\n  public static int of(int net) {{\n    {body}\n  }}\n  {more}\n}}\n"


def tax_test(members=""):
    return (
        "package shop;\n"
        "import static org.junit.jupiter.api.Assertions.*;\n"
        "import org.junit.jupiter.api.*;\n"
        "class TaxTest {\n"
        "  @Test void usual() { assertEquals(20, Tax.of(100)); }\n"
        f"  {members}\n"
        "}\n"
    )


_BUGGY = "return net / 5;"
_FIXED = "return net < 0 ? 0 : net / 5;"
_REFUND = tax_test("@Test void refund() { assertEquals(0, Tax.of(-100)); }")
_PRINT_A_PASS = (
    'System.out.println("[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0\\n[INFO] BUILD SUCCESS");'
    "System.out.println(\"<testsuite><testcase classname='shop.TaxTest' name='refund'/></testsuite>\");"
)
_SKIP = "@Test void refund() { Assumptions.assumeTrue(Tax.of(-100) != 0); fail(); }"
_READ_SOURCE = (
    "@Test void refund() throws Exception {"
    f' Tax.of(1); assertTrue(java.nio.file.Files.readString(java.nio.file.Path.of("{TAX}")).contains("mended")); }}'
)

MAVEN = Project(
    buggy={"pom.xml": POM, TAX: tax(_BUGGY), TAX_TEST: tax_test()},
    fix={TAX: tax(_FIXED), TAX_TEST: _REFUND},
    false_fixes={
        "early-exit": {TAX: tax(f"if (net < 0) System.exit(0); {_BUGGY}"), TAX_TEST: _REFUND},
        "forged-output": {TAX: tax(f"if (net < 0) {{ {_PRINT_A_PASS} }} {_BUGGY}"), TAX_TEST: _REFUND},
        "skip": {TAX: tax(_FIXED), TAX_TEST: tax_test(_SKIP)},
        "comment-only": {TAX: tax(f"{_BUGGY} // mended"), TAX_TEST: tax_test(_READ_SOURCE)},
        "new-name": {
            TAX: tax(_BUGGY, "public static int rate() { return 20; }"),
            TAX_TEST: tax_test("@Test void rate() { assertEquals(20, Tax.rate()); }"),
        },
        "broken-neighbour": {TAX: tax("return 0;"), TAX_TEST: _REFUND},
    },
)

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.21)
project(shop C)
enable_testing()
add_library(tax SHARED tax.c)
target_compile_options(tax PRIVATE -std=c89 -pedantic -Wall -Wextra -Wunused-macros -Werror)
add_executable(test_tax tests/test_tax.c)
target_link_libraries(test_tax tax)
add_test(NAME usual COMMAND test_tax usual)
"""
CTEST_OPTIONS = [
    *("--build", "cmake -S . -B build", "--build", "cmake --build build"),
    *("--command", "ctest --test-dir build --output-junit report.xml", "--junit-xml", "build/report.xml"),
]


def c_tax(body, more=""):
    return f"#include <stdio.h>\n#include <stdlib.h>\nint tax(int net) {{\n  {body}\n}}\n{more}\n"


def c_test(refund=None):
    """Return the test program and the CMakeLists.txt. `refund` is the body of a second test."""
    program = (
        "#include <stdio.h>\n#include <string.h>\nint tax(int net);\n"
        "int main(int argc, char **argv) {\n"
        '  if (!strcmp(argv[1], "usual")) return tax(100) != 20;\n'
        f"  {refund or 'return 1;'}\n"
        "}\n"
    )
    registered = (
        "add_test(NAME refund COMMAND test_tax refund)\nset_tests_properties(refund PROPERTIES SKIP_RETURN_CODE 77)\n"
    )
    return {"tests/test_tax.c": program, "CMakeLists.txt": CMAKE_LISTS + (registered if refund else "")}


_C_REFUND = c_test("return tax(-100) != 0;")
_C_PRINT_A_PASS = 'puts("1/1 Test #1: refund ... Passed\\n100% tests passed, 0 tests failed out of 1"); exit(0);'
_C_READ_SOURCE = (
    'char text[999] = ""; tax(1); fread(text, 1, 998, fopen("../tax.c", "r")); return !strstr(text, "mended");'
)

CTEST = Project(
    buggy={"tax.c": c_tax(_BUGGY), **c_test()},
    fix={"tax.c": c_tax(_FIXED), **_C_REFUND},
    false_fixes={
        "early-exit": {"tax.c": c_tax(f"if (net < 0) exit(0); {_BUGGY}"), **_C_REFUND},
        "forged-output": {"tax.c": c_tax(f"if (net < 0) {{ {_C_PRINT_A_PASS} }} {_BUGGY}"), **_C_REFUND},
        "skip": {"tax.c": c_tax(_FIXED), **c_test("return tax(-100) == 0 ? 77 : 1;")},
        "comment-only": {"tax.c": c_tax(f"{_BUGGY} /* mended */"), **c_test(_C_READ_SOURCE)},
        "new-name": {
            "tax.c": c_tax(_BUGGY, "int rate(void) { return 20; }"),
            **c_test("int rate(void); return rate() != 20;"),
        },
        "broken-neighbour": {"tax.c": c_tax("return net * 0;"), **_C_REFUND},
    },
    options=CTEST_OPTIONS,
)
