"""First inputs for the readers of lock files and of a dependency tree's own lists."""

from conformance.generator.edits import to_json

_TARBALL = "https://packages.example.org/left/-/left-1.2.3.tgz"
_REPOSITORY = "https://example.org/own.git"

# The project that each of the locks for Node.js belongs to.
NODE_PROJECT = {
    "package.json": to_json(
        {
            "workspaces": ["member"],
            "dependencies": {"left": "^1.0.0", "alias": "npm:@scope/right@~2.0", "member": "workspace:*"},
            "devDependencies": {"@scope/right": ">=1 <3 || 4.x"},
            "resolutions": {"**/left": "1.2.3"},
        }
    ),
    "member/package.json": to_json({"name": "member", "dependencies": {"left": "1.x"}}),
}

_LEFT = {"version": "1.2.3", "resolved": _TARBALL, "integrity": "sha512-AAAA"}
_NPM_3 = {
    "": {"dependencies": {"left": "^1.0.0"}},
    "node_modules/left": _LEFT | {"dependencies": {"member": "*"}, "optionalDependencies": {"alias": "2"}},
    "node_modules/alias": {"name": "@scope/right", "version": "2.0.1", "peerDependencies": {"left": "1"}},
    "node_modules/@scope/right": {"version": "2.0.1-rc.1", "peerDependenciesMeta": {"left": {"optional": True}}},
    "node_modules/left/node_modules/inner": {"inBundle": True},
    "node_modules/member": {"link": True, "resolved": "member"},
}
_NPM_1 = {
    "left": _LEFT | {"requires": {"own": "1"}, "dependencies": {"own": {"version": f"git+{_REPOSITORY}#1"}}},
    "alias": {"version": "npm:@scope/right@2.0.1", "optional": True, "bundled": False},
}
NPM = [to_json({"lockfileVersion": 3, "packages": _NPM_3}), to_json({"lockfileVersion": 1, "dependencies": _NPM_1})]

_PNPM_9 = """lockfileVersion: '9.0'
overrides:
  a>b: 1.0.0
importers:
  .:
    dependencies:
      left: {specifier: ^1.1.0, version: 1.2.3(own@1.0.0)}
      alias: {specifier: '2', version: '@scope/right@2.0.1'}
  member:
    dependencies:
      left: {specifier: 1.x, version: 'link:../left'}
packages:
  left@1.2.3:
    resolution: {integrity: sha512-AAAA}
    peerDependencies: {own: '1'}
  '@scope/right@2.0.1': &right
    resolution: {type: git, directory: member}
snapshots:
  left@1.2.3(own@1.0.0):
    optionalDependencies:
      '@scope/right': 2.0.1
  '@scope/right@2.0.1': *right
"""
_PNPM_5 = f"""lockfileVersion: 5.4
specifiers:
  left: ^1.0.0
dependencies:
  left: 1.2.3_own@1.0.0
packages:
  /left/1.2.3_own@1.0.0:
    resolution: {{tarball: '{_TARBALL}'}}
    dependencies:
      left: /left/1.2.3_own@1.0.0
"""
PNPM = [_PNPM_9.encode(), _PNPM_5.encode()]

_YARN_1 = f"""# yarn lockfile v1
left@^1.1.0, left@1.x:
  version "1.2.3"
  resolved "{_TARBALL}#{"a" * 40}"
  dependencies:
    left ">=1.2.0-0 <2 || ~3.1"
  optionalDependencies:
    "@scope/right" "1.0 - 2.x"
"alias@npm:@scope/right@~2.0":
  version "2.0.1"
  resolved "{_TARBALL}"
  integrity sha512-AAAA
"""
_YARN_4 = """__metadata:
  version: 8
"left@npm:^1.1.0, left@npm:1.x":
  version: 1.2.3
  resolution: "left@npm:1.2.3"
  conditions: os=linux & cpu=!arm
  dependencies:
    left: "npm:^1.2.0"
    node-gyp: "npm:latest"
  dependenciesMeta:
    left:
      optional: true
"member@workspace:member":
  resolution: "member@workspace:member"
"alias@patch:alias":
  version: 2.0.1
  resolution: "alias@patch:alias@npm%3A2.0.1#a.patch"
"""
YARN = [_YARN_1.encode(), _YARN_4.encode()]

GO_MODULE_FILE = b"module example.org/left\n"
GO_FILES = [
    b'module a\n\ngo 1.21.0\ntoolchain go1.22rc1\nrequire "b" v1.0.0\nrequire (\n\tc v0.1.0 // indirect\n)\n',
    b'go 1.22\nuse ./a // one\nuse (\n\t"../b"\n\t.\n)\n',
    b"example.org/left v1.0.0/go.mod h1:AAAA\nexample.org/left v1.0.0 h1:AAAA\n",
    b"example.org/left v1.0.0/go.mod h2:AAAA\n",
]

_CARGO_SOURCE = "registry+https://example.org/rust-lang/index"
_CARGO_LOCK = f"""version = 3
[[package]]
name = "own"
version = "0.1.0"
[[package]]
name = "left"
version = "1.2.3"
source = "{_CARGO_SOURCE}"
checksum = "{"a" * 64}"
[[package]]
name = "old"
version = "0.1.0"
source = "git+{_REPOSITORY}"
[metadata]
"checksum old 0.1.0 (git+{_REPOSITORY})" = "<none>"
"""
_CARGO_MANIFEST = f"""[package]
name = "own"
workspace = ".."
[workspace]
members = ["a", "../b"]
[dependencies]
left = {{ version = "1", registry = "own", package = "right" }}
[target.unix.dev-dependencies]
old = {{ git = "{_REPOSITORY}", path = "/a", registry-index = "b" }}
[source.crates-io]
replace-with = "vendored"
[source.vendored]
directory = "vendor"
"""
CARGO = [_CARGO_LOCK.encode(), _CARGO_MANIFEST.encode()]

_UV = f"""[[package]]
name = "Left_Pad"
version = "1.2.3"
source = {{ registry = "https://packages.example.org/simple" }}
resolution-markers = ["python_full_version >= '3.9' and extra == 'a'", "os_name == 'nt'"]
[[package]]
name = "left-pad"
version = "2!1.0rc1"
[[package]]
name = "own"
source = {{ git = "{_REPOSITORY}?rev=1#2" }}
[[package]]
name = "member"
source = {{ editable = "member" }}
"""
_POETRY = f"""[[package]]
name = "left"
version = "1.2.3"
python-versions = ">=3.8,<4 || ^2.7 || ~3.6, !=3.7.*"
platform = "linux"
markers = {{ main = "sys_platform in 'linux' or 'a' in extras" }}
source = {{ type = "legacy", url = "https://packages.example.org/simple" }}
[[package]]
name = "own"
source = {{ type = "git", url = "{_REPOSITORY}", resolved_reference = "1" }}
"""
_PYLOCK = f"""[[packages]]
name = "left"
version = "1.2.3"
marker = "python_version ~= '3.11'"
requires-python = ">=3.9"
index = "https://packages.example.org/simple"
[[packages]]
name = "own"
vcs = {{ type = "git", url = "{_REPOSITORY}", commit-id = "1" }}
[[packages]]
name = "file"
archive = {{ url = "https://user@example.org:8080/a.whl" }}
[[packages]]
name = "member"
directory = {{ path = "../member" }}
"""
PYTHON = [_UV.encode(), _POETRY.encode(), _PYLOCK.encode()]

_PIPFILE = {
    "_meta": {"sources": [{"name": "own", "url": "https://packages.example.org/simple"}]},
    "default": {"left": {"version": "==1.2.3", "index": "own", "markers": "python_version >= '3.8'"}},
    "develop": {"own": {"git": _REPOSITORY, "ref": "1"}, "member": {"path": "."}, "file": {"file": _TARBALL}},
}
PIPFILE = [to_json(_PIPFILE)]

ARCHIVES = ("left.tgz", "overlay.tgz")
_PACKAGES = [
    {"name": "left", "version": "1.2.3", "path": "left.tgz"},
    {"name": "left", "version": "1.2.3", "path": "overlay.tgz", "built": True},
]
_LAYOUT = {
    "packages": {"node_modules/left": "left.tgz", "node_modules/left/node_modules/@scope/alias": "left.tgz"},
    "links": {"node_modules/member": "member"},
    "absent": ["member/node_modules/left"],
    "overlays": {"left.tgz": "overlay.tgz"},
}
DEPENDENCY_LISTS = [to_json({"packages.json": _PACKAGES, "layout.json": _LAYOUT})]
