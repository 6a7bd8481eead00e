"""Small Rust projects for tests."""

from tests.ecosystems.contract import needs
from tests.helpers.crates import manifest

needs_rust = needs("cargo", "gcc")

MANIFEST = manifest("calc")
BUGGY_ADD = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n"
FIXED_ADD = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n"
OLD_TEST = "#[test]\nfn adds_zero() { assert_eq!(add(7, 0), 7); }\n"
NEW_TEST = "#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }\n"


def library(product, *tests, after=""):
    """Return a file with an inline test module, and perhaps more product code after it."""
    return f"{product}\n#[cfg(test)]\nmod tests {{\nuse super::*;\n{''.join(tests)}}}\n{after}"
