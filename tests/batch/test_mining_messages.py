import pytest

from verifier.batch.mining.messages import read_message

FIXES = [
    "Fix the total of an empty cart",
    "fix(cart)!: count each item once",
    "Bugfix for empty carts",
    "Count each item once\n\nFixes #12",
    "Fix number formatting",
    "Refactor the cart and fix its total",
    "Fix lint, and a crash in the cart",
    "fix: typing of prices",
]
NO_CHANGES = [
    "Refactor the cart",
    "refactor(cart): one loop",
    "style: wrap lines",
    "chore: run black (#7)",
    "Add type hints",
    "Fix typing",
    "Fix some typos",
    "Lint fixes",
    "Formatting",
    "Fix formatting.",
    "Rename total to sum\n\n* fix imports\n* fix the docs",
]
NEITHERS = [
    "",
    "Add a prefix to fixtures",
    "Better formatting",
    "feat: a discount\n\nFixes #12",
    "docs: fix a link",
    "test: fix a flaky test",
    'Revert "Fix the total"',
    "Refactor the cart\n\nFixes #12",
    "Refactor the cart and add discounts",
    "refactor!: drop the old cart",
    "refactor: one cart\n\nBREAKING CHANGE: the old one is gone",
]


@pytest.mark.parametrize("kind, messages", [("fix", FIXES), ("no-change", NO_CHANGES), (None, NEITHERS)])
def test_the_kind_that_a_message_declares(kind, messages):
    assert {text: read_message(text).kind for text in messages} == dict.fromkeys(messages, kind)


@pytest.mark.parametrize(
    "text, title, number",
    [
        ("Merge pull request #7 from ann/cart\n\nFix the total", "Fix the total", 7),
        ("Merge pull request #7 from ann/fix_total", "ann/fix total", 7),
        ("Merge branch 'cart' into 'main'\n\nFix #3\n\nSee merge request team/shop!7", "Fix #3", 7),
        ("Merge branch 'fix-total' into 'main'\n\nSee merge request !7", "fix-total", 7),
        ("Merge pull request 'Fix #3' (#7) from cart into main", "Fix #3", 7),
        ("Merged in cart (pull request #7)\n\nFix the total", "Fix the total", 7),
        ("Merged PR 7: Fix #3", "Fix #3", 7),
        ("Auto merge of #7 - ann:cart, r=bob\n\nFix the total", "Fix the total", 7),
        ("Fix #3 (#7)\r\n\r\n* one\r\n* two", "Fix #3 (#7)", 7),
        ("Fix #3", "Fix #3", None),
    ],
)
def test_each_forge_gives_a_title_and_a_number(text, title, number):
    assert read_message(text) == (title, number, "fix")
