import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from exhibit_format import limits
from exhibit_format.errors import UsageError
from verifier.agents.execution.agent_output import Transcript
from verifier.agents.execution.redaction import MARK, Filter, Secrets

VALUE = 'dummy/"sécret"+0123456789 ???>>>' * 2
RAW = VALUE.encode()
SECRETS = Secrets({"TOKEN": VALUE})
FORMS = {
    "plain": RAW,
    "base64": base64.b64encode(RAW),
    "base64-for-urls": base64.urlsafe_b64encode(RAW),
    "base64-in-lines": base64.encodebytes(RAW).strip(),
    "hex": RAW.hex().encode(),
    "hex-in-capitals": RAW.hex().upper().encode(),
    "url": quote(VALUE, safe="").encode(),
    "form": quote_plus(VALUE).encode(),
    "json": json.dumps(VALUE)[1:-1].encode(),
    "json-in-utf8": json.dumps(VALUE, ensure_ascii=False)[1:-1].encode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_each_form_goes_however_the_stream_is_cut(form, size):
    stream, data = Filter(SECRETS), b"line\n" * 300 + b"<" + form + b">" + b"line\n" * 300
    pieces = [stream.feed(data[start : start + size]) for start in range(0, len(data), size)]
    assert b"".join(pieces) + stream.feed(b"", last=True) == data.replace(form, MARK)


@pytest.mark.parametrize("before", [b"user:", b"me:", b"name"])
def test_a_value_within_longer_base64_goes(before):
    cleaned = SECRETS.remove(base64.encodebytes(before + RAW + b"\n"))
    assert MARK in cleaned and len(cleaned) < len(MARK) + 16


def test_the_cut_in_a_long_log_leaves_no_half_of_a_value(monkeypatch):
    monkeypatch.setattr(limits, "LOG_END_BYTES", 100)
    transcript = Transcript(SECRETS)
    transcript.stdout(b"." * 80 + RAW + b"." * 9000 + RAW + b"." * 80)
    log, stdout = transcript.finish([])
    assert b"exf left out" in log and b"dummy" not in log + stdout and b"789" not in log + stdout


@pytest.mark.parametrize("name", ["UNSET_HERE", "SHORT", "EXF_KEY", "TOKEN=dummy-value"])
def test_what_cannot_be_passed_is_refused_without_its_value(name, monkeypatch):
    monkeypatch.setenv("SHORT", "1")
    monkeypatch.setenv("EXF_KEY", "dummy-value")
    with pytest.raises(UsageError) as caught:
        Secrets.named([name])
    assert "dummy-value" not in str(caught.value)
