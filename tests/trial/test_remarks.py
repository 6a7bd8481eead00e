"""What a reader is told about a claim that was admitted."""

from verifier.rootfs.services.requests import ServiceDescription, settle_services
from verifier.trial.remarks import remarks_on_services


def remarks_for(*requests):
    return list(remarks_on_services(each.service for each in settle_services(requests)))


def test_a_customary_service_needs_no_remark():
    assert remarks_for("postgres", ServiceDescription(name="redis", port=7000)) == []


def test_what_an_author_adds_to_a_service_is_shown():
    postgres = ServiceDescription(name="postgres", prepare=(("createdb", "a b"),), env={"PYTEST_ADDOPTS": "-p x"})
    own = ServiceDescription(name="own", start=("python", "serve.py"), port=7000)
    assert remarks_for(postgres, own) == [
        "the service postgres runs its author's commands: createdb 'a b'",
        "the service postgres gives the tests PYTEST_ADDOPTS=-p x",
        "the service own runs its author's commands: python serve.py",
    ]
