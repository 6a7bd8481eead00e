"""The files that say how JavaScript tests are built and started, which a patch may not change."""

import json

from verifier.ecosystems.layered.guard import BuildFiles

# These fields of package.json describe the product. Any other may hold a script or a tool's settings.
_PRODUCT_FIELDS = frozenset(
    {"version", "description", "keywords", "author", "contributors", "license", "funding", "homepage", "bugs"}
    | {"repository", "engines", "files", "sideEffects", "types", "typings", "typesVersions"}
    | {"type", "main", "module", "browser", "exports", "imports"}
)
_TOOLS = ("vitest", "vite", "jest", "babel", "postcss", "rollup", "webpack", "tsup", "tsdown", "esbuild", "node")


def _without_product_fields(content: bytes) -> object:
    """Return what a package.json says apart from the product's own description, or its bytes if it is malformed."""
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError):
        return content
    if not isinstance(manifest, dict):
        return content
    return {name: value for name, value in manifest.items() if name not in _PRODUCT_FIELDS}


BUILD_FILES = BuildFiles(
    names=(
        *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", "yarn.lock"),
        *("tsconfig*.json", "jsconfig.json", "vitest.workspace.*", "vitest.projects.*"),
        *(".mocharc*", "mocha.opts", ".babelrc*", ".swcrc", ".postcssrc*", ".npmrc", ".yarnrc*", ".env", ".env.*"),
        *(f"{tool}.config.*" for tool in _TOOLS),
    ),
    folders=("node_modules",),
    decisive_parts={"package.json": _without_product_fields},
)
