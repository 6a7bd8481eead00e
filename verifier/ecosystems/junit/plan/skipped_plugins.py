"""The Maven plugins that only check, format, report or publish. Many of them need git or a network."""

_WITH_USUAL_NAMES = """
    animal-sniffer buildnumber clirr cobertura coveralls cyclonedx dependency-check
    duplicate-finder editorconfig findbugs flatten formatter git-build-hook git-code-format git-commit-id githook
    impsort jacoco japicmp license modernizer ossindex prettier revapi rewrite sonar sortpom spdx spotbugs spotless
    spring-javaformat tidy toolchains versions fmt ktlint arch-unit central-publishing nexus-staging
"""
_OF_MAVEN_ITSELF = """
    artifact changes checkstyle enforcer gpg javadoc jdeprscan jdeps pmd remote-resources scm site source toolchains
"""
_OTHERS = "forbiddenapis git-commit-id-plugin pitest-maven apache-rat-plugin"

CHECKING_PLUGINS = (
    *(f"{name}-maven-plugin" for name in _WITH_USUAL_NAMES.split()),
    *(f"maven-{name}-plugin" for name in _OF_MAVEN_ITSELF.split()),
    *_OTHERS.split(),
)
