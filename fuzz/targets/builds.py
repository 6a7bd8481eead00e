"""Targets for poms, and for what compilers print."""

from exhibit_format.errors import Rejected
from fuzz.mutate import mutate_text
from fuzz.seeds import builds as seeds
from fuzz.target import Target
from fuzz.targets.files import tree_of
from fuzz.targets.guests import guest_module
from verifier.ecosystems.junit.plan import poms
from verifier.ecosystems.junit.syntax import Java

_compile_errors = guest_module("junit", "compile_errors")
_go_names = guest_module("go", "missing_names")


def pom(data: bytes) -> None:
    """Read one text as the poms of a project and of its module. Some pom has to build the module."""
    tree = tree_of(dict.fromkeys(("pom.xml", "core/pom.xml"), data))
    Java.manifests["pom.xml"](data)
    poms.own_artifacts(tree)
    assert poms.reactor_of(tree, ["core"]) in ("", "core")
    if poms.release_needed(tree, ["core"]) is None:
        raise Rejected("bad-input", "the pom names no release of Java")


def compiler_output(data: bytes) -> None:
    """Find the errors of javac, C compilers, the linker and Go. Each file and missing name has to be in the text."""
    output = data.decode(errors="replace")
    errors = _compile_errors.compile_errors(output)
    go_errors = _go_names.compile_errors(output)
    for error in [*errors, *go_errors]:
        assert error.file in output
    for error in errors:
        assert (error.missing_name or "") in output
    if not errors and not go_errors:
        raise Rejected("bad-input", "the text has no error")


TARGETS = {
    "pom": Target(pom, seeds.POMS.copy, 10_000, mutate_text),
    "compiler-output": Target(compiler_output, seeds.COMPILER_OUTPUTS.copy, 20_000, mutate_text),
}
