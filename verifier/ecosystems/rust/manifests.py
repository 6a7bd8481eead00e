"""Give a side's manifests what the tests need from theirs: dependencies, test targets and profiles (spec §26.6)."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import replace

import tomli_w

from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.rules.rust.runs import manifest_copy
from verifier.source.config_files import Table, read_toml, table

_DEVELOPMENT_TABLES = ("dev-dependencies", "dev_dependencies")


def with_files(tree: Tree, contents: Mapping[str, bytes]) -> Tree:
    """Return the tree with these regular files added or replaced."""
    entries = {path: Entry(FILE, tree.objects.add("blob", content)) for path, content in contents.items()}
    return replace(tree, files={**tree.files, **entries})


def with_test_settings(tree: Tree, manifests: Collection[str]) -> Tree:
    """Return a side in which each of these manifests has the test settings of its shared copy."""
    contents = {}
    for path in manifests:
        own = read_toml(tree, path)
        given = read_toml(tree, manifest_copy(path))
        if own and given and own != given:
            merged = _merged(own, given)
            if merged != own:
                contents[path] = tomli_w.dumps(merged).encode()
    return with_files(tree, contents)


def features_of(manifest: Table) -> set[str]:
    """Return the names that `--features` takes for a package."""
    features = table(manifest, "features")
    enabled = {entry for entries in features.values() if isinstance(entries, list) for entry in map(str, entries)}
    names = set(features)
    for owner in (manifest, *(table(manifest, "target", platform) for platform in table(manifest, "target"))):
        for name in table(owner, "dependencies"):
            if table(owner, "dependencies", name).get("optional") and f"dep:{name}" not in enabled:
                names.add(name)
    return names


def _merged(own: Table, given: Table) -> Table:
    merged = copy.deepcopy(dict(own))
    _take(merged, given, ("test", *_DEVELOPMENT_TABLES))

    platforms = {}
    for platform in {**table(own, "target"), **table(given, "target")}:
        settings = dict(table(own, "target", platform))
        _take(settings, table(given, "target", platform), _DEVELOPMENT_TABLES)
        if settings:
            platforms[platform] = settings
    if platforms or "target" in merged:
        merged["target"] = platforms

    # Turning off overflow checks or debug assertions would hide a failure, and cure nothing.
    profiles = dict(table(own, "profile"))
    _take(profiles, table(given, "profile"), ("dev", "test"))
    if profiles or "profile" in merged:
        merged["profile"] = profiles

    # A development dependency may take its version from the workspace. The side's own entries stay as they are.
    shared = {**table(given, "workspace", "dependencies"), **table(own, "workspace", "dependencies")}
    if shared and "workspace" in own:
        merged["workspace"] = {**table(own, "workspace"), "dependencies": shared}
    return merged


def _take(settings: dict[str, object], given: Table, keys: Collection[str]) -> None:
    """Make the settings have what `given` has under these keys, and nothing where it has nothing."""
    for key in keys:
        settings.pop(key, None)
        if key in given:
            settings[key] = given[key]
