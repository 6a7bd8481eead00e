"""The toolkit behind `exf`. Its interface is the command line; nothing here is a public Python API."""

import sys

from verifier.publish import browser

# The manual of 0.1.0 finds the browser's page with `from verifier.browser import PAGE`, so that has to keep working.
sys.modules["verifier.browser"] = browser
