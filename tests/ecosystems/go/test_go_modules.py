"""Modules travel as they were published, and are checked against go.sum."""

import io
import zipfile

import pytest

from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.rules.go.runs import go_test_files
from exhibit_format.rules.sides import derive_sides
from tests.ecosystems.contract import needs
from tests.ecosystems.go.projects import GO_MOD, Proxy, go_file, harness_of, plan_for, trees_of
from verifier.ecosystems.go.modules import check_sums, write_module_cache
from verifier.ecosystems.go.proxy_check import compare_with_proxy
from verifier.ecosystems.layered.packages import Package, pack_dependencies

pytestmark = needs("go")

TAX = "example.org/Tax"
ARCHIVE = "example.org/!tax/@v/v1.0.0.zip"
TEST = go_file('func TestRate(t *testing.T) { if Rate() != 2 { t.Fatal("wrong") } }', "testing")
USES_TAX = go_file("func Rate() int { return tax.Rate }", TAX)


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    return Proxy(tmp_path, monkeypatch)


def tax(rate):
    return {"tax.go": go_file(f"const Rate = {rate}", package="tax")}


def outcomes(harness, module="shop_test.go"):
    runs = [harness.run(side, [module], exact=False) for side in harness.sides.trees]
    assert all(run.record.tests for run in runs), [run.log for run in runs]
    return [run.record.tests[0].call.outcome for run in runs]


def dependencies_with(cache, members, name=TAX, compression=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for path, text in members.items():
            archive.writestr(path, text)
    package = Package(name=name, version="v1.0.0", path=ARCHIVE)
    return pack_dependencies([package], {ARCHIVE: content.getvalue()}, cache).opened()


@pytest.mark.slow
def test_each_side_gets_the_modules_that_its_tests_need(cache, proxy):
    sums = proxy.publish(TAX, "v1.0.0", tax(1)) + proxy.publish(TAX, "v1.1.0", tax(2))
    sums += proxy.publish("example.org/unused", "v1.0.0", {})
    check_sum = proxy.publish("example.org/check", "v1.0.0", {"check.go": go_file("const Two = 2", package="check")})
    unused = "require example.org/unused v1.0.0\n"
    buggy = {"go.mod": f"{GO_MOD}{unused}require {TAX} v1.0.0\n", "go.sum": sums, "shop.go": USES_TAX}
    fixed = {
        **buggy,
        "go.mod": f"{GO_MOD}{unused}require (\n\t{TAX} v1.1.0\n\texample.org/check v1.0.0\n)\n",
        "go.sum": sums + check_sum,
        "shop_test.go": go_file(
            "func TestRate(t *testing.T) { if Rate() != check.Two { t.Fail() } }", "testing", "example.org/check"
        ),
    }
    harness = harness_of(cache, ["shop_test.go"], buggy, fixed)
    assert outcomes(harness) == ["failed", "passed"]
    dependencies = harness.installation.dependencies
    carried = [(package.name, package.version) for package in dependencies.packages]
    assert carried == [(TAX, "v1.0.0"), (TAX, "v1.1.0"), ("example.org/check", "v1.0.0")]
    assert not any(str(proxy.folder).encode() in dependencies.read(path) for path in dependencies.tree.files)
    # A change of versions alone is no change that the tests reach.
    assert not harness.trace("fixed", ["shop_test.go::TestRate"], slowdown=1).contacts

    proxy.publish(TAX, "v1.1.0", tax(3))
    for file in (proxy.folder / "example.org/check/@v").iterdir():
        file.unlink()
    assert list(compare_with_proxy(dependencies).values()) == ["matches", "differs", "not-listed"]


LAYOUTS = {
    "workspace": {
        "go.work": "go 1.18\nuse (\n\t./app\n\t./tax // the other module\n)\n",
        "app/go.mod": GO_MOD,
        "tax/go.mod": f"module {TAX}\ngo 1.18\n",
    },
    "replaced, outside the workspace": {
        "go.work": "go 1.18\nuse ./tax\n",
        "app/go.mod": f"{GO_MOD}require {TAX} v1.0.0\nreplace {TAX} => ../tax\n",
        "tax/go.mod": f"module {TAX}\ngo 1.18\n",
    },
    "vendored": {
        "app/go.mod": f"{GO_MOD}require {TAX} v1.0.0\n",
        "app/vendor/modules.txt": f"# {TAX} v1.0.0\n## explicit; go 1.18\n{TAX}\n",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_module_within_the_tree_is_tracked_code(cache, proxy, layout):
    place = f"app/vendor/{TAX}/tax.go" if layout == "vendored" else "tax/tax.go"
    files = {**LAYOUTS[layout], "app/shop.go": USES_TAX, "app/shop_test.go": TEST}
    buggy, fixed = ({**files, place: tax(rate)["tax.go"]} for rate in (1, 2))
    harness = harness_of(cache, ["app/shop_test.go"], buggy, fixed)
    assert outcomes(harness, "app/shop_test.go") == ["failed", "passed"]
    assert harness.environment.dependencies is None


@pytest.mark.slow
def test_a_module_that_cannot_be_fetched_is_named(cache, proxy):
    sums = proxy.publish(TAX, "v1.0.0", tax(1))
    (proxy.folder / ARCHIVE).unlink()
    files = {"go.mod": f"{GO_MOD}require {TAX} v1.0.0\n", "go.sum": sums, "shop.go": USES_TAX, "shop_test.go": TEST}
    with pytest.raises(CannotRun, match=r"modules-unavailable.*tax"):
        plan_for(cache, ["shop_test.go"], files)


@pytest.mark.parametrize("sum_file", ["app/go.sum", "go.work.sum", "other/go.sum"])
def test_a_module_with_other_content_than_a_side_pins_is_rejected(cache, proxy, sum_file):
    sums = proxy.publish(TAX, "v1.0.0", tax(1))
    buggy, fixed = trees_of({"go.work": "", sum_file: sums}, {})
    sides = derive_sides({"buggy": buggy, "fixed": fixed}, "fixed", [], None, rule=go_test_files())
    with zipfile.ZipFile(proxy.folder / ARCHIVE) as archive:
        members = {name: archive.read(name) for name in reversed(archive.namelist())}
    check_sums(dependencies_with(cache, members), "app", sides)
    members[f"{TAX}@v1.0.0/tax.go"] += b"\n"
    with pytest.raises(Rejected, match="pin-mismatch"):
        check_sums(dependencies_with(cache, members), "app", sides)


@pytest.mark.parametrize(
    ("member", "name", "reason"),
    [
        ("example.org/other@v1.0.0/tax.go", TAX, "bad-dependencies"),
        (f"{TAX}@v1.0.0/../../../../tax.go", TAX, "unsafe-path"),
        (f"{TAX}@v1.0.0/tax.go", "example.org/other", "bad-dependencies"),
    ],
)
def test_a_malformed_module_is_rejected(cache, tmp_path, member, name, reason):
    with pytest.raises(Rejected, match=reason):
        write_module_cache(dependencies_with(cache, {member: ""}, name), tmp_path)


def test_a_compression_that_go_cannot_read_is_rejected(cache, tmp_path):
    dependencies = dependencies_with(cache, {f"{TAX}@v1.0.0/tax.go": ""}, compression=zipfile.ZIP_BZIP2)
    with pytest.raises(Rejected, match="bad-dependencies"):
        write_module_cache(dependencies, tmp_path)
