"""Layers that are made from whole folders, from the system's libraries, and from the system's GCC."""

import os
import shutil
import subprocess

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import SYMLINK, Tree, read_tree
from exhibit_format.model.layers import Origin
from tests.ecosystems.contract import needs
from verifier.ecosystems.layered.capturing import capture_base
from verifier.ecosystems.registry import base_system
from verifier.rootfs.layers.folders import Folder, capture_folders
from verifier.rootfs.layers.installing import with_layers
from verifier.rootfs.layers.libraries import capture_libraries, needed_libraries
from verifier.sandbox.context import Context
from verifier.sandbox.job import Command, Job, run_job
from verifier.support.cache import Cache
from verifier.toolchains.c_compiler import capture_c_compiler
from verifier.toolchains.own_layers import capture_own

ORIGIN = Origin(recipe="tool")


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content)


def capture(folder, cache_folder, **options):
    return capture_folders("tool", ORIGIN, [Folder(str(folder), **options)], Context(cache=Cache(cache_folder)))


def tree_of(captured):
    return read_tree(read_pack(captured.blob), captured.layer.tree)


def printed(captured, script, context):
    base = capture_base([], context)
    system = base_system(base.runtime, base.blob, context)
    system = with_layers(system, [captured.layer], {captured.layer.pack: captured.blob}, context)
    job = Job(system, [Tree(ObjectStore(), {})], lambda box: Command(["/bin/sh", "-c", script], box.variables))
    return run_job(context.sandbox, job).log.decode()


def test_a_layer_is_the_same_wherever_its_folder_lies_and_follows_its_changes(tmp_path):
    folders = [tmp_path / "alice" / "tool", tmp_path / "bob" / "elsewhere"]
    for folder in folders:
        write(folder, {"bin/tool": f"#!{folder}/bin/sh\n", "doc/manual": "long", "src/doc": "kept"})
    first, second = (capture(folder, tmp_path / "cache", leave_out="doc") for folder in folders)
    assert first.layer == second.layer
    tree = tree_of(first)
    assert (set(tree.files), tree.read("bin/tool")) == ({"bin/tool", "src/doc"}, b"#!/opt/tool/bin/sh\n")
    write(folders[0], {"src/new": ""})
    assert "src/new" in tree_of(capture(folders[0], tmp_path / "cache", leave_out="doc")).files


def test_a_link_out_of_the_folder_is_followed_only_where_that_is_asked_for(tmp_path):
    tool, etc = tmp_path / "tool", tmp_path / "etc"
    write(tmp_path, {"tool/share/main.js": "main", "etc/security/policy": "policy", "etc/settings.xml": "password"})
    write(etc, {"security/password": "private"})
    (etc / "security" / "policy").chmod(0o644)
    (etc / "security" / "password").chmod(0o600)
    for name, target in {
        "main": "share/main.js",
        "conf": etc / "security",
        "settings.xml": etc / "settings.xml",
    }.items():
        (tool / name).symlink_to(target)
    (tool / "dangling").symlink_to("nowhere")
    assert set(tree_of(capture(tool, tmp_path / "cache")).files) == {"main", "share/main.js"}
    tree = tree_of(capture(tool, tmp_path / "cache", follow="conf/.*"))
    assert set(tree.files) == {"main", "share/main.js", "conf/policy"}
    assert (tree.files["main"].mode, tree.read("main"), tree.read("conf/policy")) == (
        SYMLINK,
        b"share/main.js",
        b"policy",
    )


@needs("gcc")
def test_programs_bring_the_libraries_that_they_load(tmp_path, cache):
    tool, other = tmp_path / "tool", tmp_path / "other"
    main = '#include <stdio.h>\nint own(), other();\nint main() { printf("%d\\n", own() + other()); }'
    write(tmp_path, {"main.c": main, "own.c": "int own() { return 40; }", "other.c": "int other() { return 2; }"})
    write(tmp_path, {"static.c": "int main() { return 7; }"})
    for folder in (tool / "bin", tool / "private", other):
        folder.mkdir(parents=True)
    libraries = [f"-L{tool}/private", "-lown", f"-L{other}", "-lother", f"-Wl,-rpath,$ORIGIN/../private:{other}"]
    for arguments in (
        ["-shared", "own.c", "-o", tool / "private" / "libown.so"],
        ["-shared", "other.c", "-o", other / "libother.so"],
        ["main.c", *libraries, "-o", tool / "bin" / "main"],
        ["-static", "static.c", "-o", tool / "bin" / "static"],
    ):
        subprocess.run(["gcc", *arguments], cwd=tmp_path, check=True)
    assert needed_libraries((tool / "bin" / "main").read_bytes()) == ["libown.so", "libother.so"]
    captured = capture(tool, cache.folder, strip=True)
    shutil.rmtree(other)
    assert not any("libc.so" in path for path in tree_of(captured).files)
    assert printed(captured, "main; static; echo $?", Context("bwrap", cache=cache)) == "42\n7\n"


def test_only_libraries_of_the_system_are_captured_by_name(tmp_path):
    context = Context(cache=Cache(tmp_path))
    assert capture_libraries(["libabsent.so.1", os.path.realpath("/bin/sh")], context) is None
    captured = capture_libraries(["libz.so.1", "libabsent.so.1"], context)
    assert list(tree_of(captured).files) == ["lib/libz.so.1"]
    assert capture_own(captured.layer, context) == captured


@needs("gcc")
def test_the_c_compiler_builds_programs_and_libraries_with_no_flags(cache):
    context = Context("bwrap", cache=cache)
    headers = "".join(
        f"#include <{name}.h>\n" for name in ("stdio", "limits", "math", "pthread", "sys/socket", "errno")
    )
    script = f"""
        echo '{headers} double root(int n) {{ return sqrt(n); }}' > root.c
        echo '{headers} double root(int); int main() {{ printf("%.1f", root(4)); }}' > main.c
        cc -shared -fPIC root.c -o libroot.so && gcc -c root.c && ar rc libroot.a root.o
        cc main.c libroot.a -lm -lpthread -ldl && ./a.out
    """
    captured = capture_c_compiler("c", context)
    assert printed(captured, script, context) == "2.0"
    assert capture_own(captured.layer, context) == captured
