"""Tell the author what to try when the tests lack something that planning could not give them."""

from verifier.ecosystems.node.plan.closure import Closure
from verifier.ecosystems.node.plan.missing import Missing
from verifier.ecosystems.node.plan.needs import names_in
from verifier.ecosystems.options import EnvironmentOptions
from verifier.support.wording import some_of


def dependency_advice(closure: Closure, missing: Missing, options: EnvironmentOptions, builds: bool) -> str | None:
    """Return one line of advice, or None if the runs point at no dependency and no build."""
    for name in sorted(missing.packages & closure.unavailable.keys()):
        return f"{name} comes from {closure.unavailable[name]}, and exf packs only the packages of a registry"
    if "Cannot load externalized builtin" in missing.trouble:
        return "this Node.js keeps parts of itself in other folders; install a standalone build, and use --toolchain"
    with_scripts = [package.name for package, download in closure.downloads.items() if download.has_install_scripts]
    unbuilt = names_in(missing.trouble, with_scripts)
    if unbuilt and not options.install_scripts:
        return f"{some_of(unbuilt)} may need its install script; --install-scripts runs it in the sandbox"
    declared = {name for imports in closure.members.values() for name in imports}
    unknown = names_in(missing.trouble, missing.packages - declared - {package.name for package in closure.packages})
    if unknown:
        return f"the tests import {some_of(unknown)}; if that is a package, declare it in package.json"
    if missing.files_of_tree and builds:
        return f"the build did not make {min(missing.files_of_tree)}; name the right command with --build"
    if missing.files_of_tree:
        return f"if a build makes {min(missing.files_of_tree)}, name its command with --build"
    return None
