"""A C compiler is packed only for packages that use cgo."""

import pytest

from tests.ecosystems.contract import needs
from tests.ecosystems.go.projects import GO_MOD, go_file, harness_of, plan_for

pytestmark = [needs("go"), pytest.mark.slow]

TEST = go_file("func TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }", "testing")


def test_the_standard_librarys_cgo_needs_no_compiler(cache):
    files = {"go.mod": GO_MOD, "shop.go": go_file("var _ = user.Current", "os/user"), "shop_test.go": TEST}
    plan = plan_for(cache, ["shop_test.go"], files)
    assert ([layer.name for layer in plan.environment.layers], plan.run.cgo) == (["go"], False)


@needs("gcc")
def test_a_package_with_cgo_is_built_with_a_compiler(cache):
    source = 'package shop\n// int two() { return 2; }\nimport "C"\nfunc Two() int { return int(C.two()) }\n'
    harness = harness_of(cache, ["shop_test.go"], {"go.mod": GO_MOD, "shop.go": source, "shop_test.go": TEST})
    run = harness.run("buggy", ["shop_test.go::TestTwo"])
    assert [test.call.outcome for test in run.record.tests] == ["passed"], run.log
