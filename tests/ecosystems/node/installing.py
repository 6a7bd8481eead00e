"""Take a project from its manifests to a dependency tree, as the planner does, but with no sandbox."""

import json
import subprocess
from datetime import UTC, datetime

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from verifier.ecosystems.node.declarations import Declarations
from verifier.ecosystems.node.layout import read_layout
from verifier.ecosystems.node.plan.assembly import assemble, check_suits_sides
from verifier.ecosystems.node.plan.closure import Catalog
from verifier.ecosystems.node.plan.downloads import Downloads
from verifier.ecosystems.node.plan.hoisting import hoist
from verifier.ecosystems.node.plan.platforms import Platform
from verifier.ecosystems.node.plan.resolving import Resolver
from verifier.ecosystems.node.unpacking import unpack
from verifier.sandbox.context import Context

DATE = datetime(2021, 1, 1, tzinfo=UTC)


def tree_of(files):
    """Return a tree of these files. A dictionary is written as JSON."""
    objects = ObjectStore("sha1")
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    return Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in texts.items()})


def catalog_of(*sides):
    context = Context()
    declarations = [Declarations.of(tree_of(files), "") for files in sides]
    resolver = Resolver(declarations[0].project, DATE, context)
    return Catalog(declarations, Downloads("", context), resolver, Platform("x64", "glibc"))


def install(*sides, needs=None):
    """Return the dependencies for these needs, or for all that the members declare, once they have been checked."""
    catalog = catalog_of(*sides)
    closure = catalog.closure(catalog.everything(catalog.declared) if needs is None else needs, [])
    packed = assemble(closure, hoist(closure, catalog.sides), {}, Context().cache)
    check_suits_sides(packed, catalog.sides)
    return packed.opened()


def required(dependencies, folder, *names, member=""):
    """Lay the dependencies out, and return what Node gives a member for each name, or else the code of its error."""
    folder.mkdir()
    unpack(dependencies, read_layout(dependencies, ""), folder)
    (folder / member).mkdir(parents=True, exist_ok=True)
    script = (
        "for (const name of process.argv.slice(1)) try { console.log(require(name)) } catch (e) { console.log(e.code) }"
    )
    return subprocess.check_output(["node", "-e", script, *names], cwd=folder / member, text=True).splitlines()
