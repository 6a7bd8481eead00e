"""Make the complete page: the one that comes with exf, plus the libraries for level 2 and an interpreter for replay."""

import base64
import html
import re

from verifier.publish.browser import PAGE
from verifier.publish.browser.packages import Package, package_files, read_pins
from verifier.publish.browser.replay_files import replay_directives, replay_files
from verifier.support.cache import Cache
from verifier.support.progress import Progress

_MARKER = b"<!-- embedded -->"
_LICENSE = "LICENSE"
_POLICY = re.compile(rb'<meta http-equiv="Content-Security-Policy" content="([^"]+)">')


def complete_page(cache: Cache, progress: Progress, *, replay: bool = True) -> bytes:
    """Return the page as one file that needs no network. The same exf always gives the same bytes."""
    pins = read_pins()
    page = PAGE.read_bytes()
    notices = []
    scripts = []
    for library in pins.libraries:
        files = package_files(library, [library.script, _LICENSE], cache, progress)
        notices.append(_notice(library, files[_LICENSE].decode()))
        # The page's content security policy already has the hash of each of these scripts.
        scripts.append(b'<script data-library="%s">%s</script>' % (library.name.encode(), files[library.script]))
    if replay:
        notices.append(_notice(pins.interpreter, pins.interpreter.notice))
        files = package_files(pins.interpreter, pins.interpreter.files, cache, progress)
        scripts += [_data_block(name, content) for name, content in (files | replay_files()).items()]
        page = _POLICY.sub(_policy_for_replay, page, count=1)
    credits = f'<details id="licenses"><summary>Software in this page</summary>{"".join(notices)}</details>'
    return page.replace(_MARKER, b"\n".join([credits.encode(), *scripts]), 1)


def _policy_for_replay(found: re.Match[bytes]) -> bytes:
    """Return the element that holds the page's content security policy, with the sources that a replay needs."""
    directives = {}
    for directive in found[1].decode().split("; "):
        name, *sources = directive.split()
        directives[name] = sources
    for name, added in replay_directives().items():
        kept = [source for source in directives.get(name, []) if source != "'none'"]
        directives[name] = kept + added
    policy = "; ".join(" ".join([name, *sources]) for name, sources in directives.items())
    return found[0].replace(found[1], policy.encode())


def _notice(package: Package, license_text: str) -> str:
    return f"<h2>{package.name} {package.version}</h2><p>{html.escape(license_text)}</p>"


def _data_block(name: str, content: bytes) -> bytes:
    """Return an element that holds a file, and that the browser does not run."""
    start = f'<script type="application/octet-stream" data-file="{name}">'
    return start.encode() + base64.b64encode(content) + b"</script>"
