"""A second verifier, in JavaScript that shares no code with the first, and its page."""

from pathlib import Path

PAGE = Path(__file__).with_name("verify.html")  # without the libraries that `complete_page` adds
