"""Which failures and skips are taken for the want of a server."""

import pytest

from tests.helpers.declared import tree_of
from verifier.ecosystems.planning import Symptoms
from verifier.pack.service_hints import lacks_a_server, service_hint
from verifier.rootfs.services.requests import settle_services

TREE = tree_of({"tests/conftest.py": 'DSN = os.environ.get("SHOP_TEST_DSN")'})
REFUSED = "Error 111 connecting to localhost:6379. Connection refused."
NO_DSN = "skipping test as no --test-dsn"


def services_named(names):
    return [each.service for each in settle_services(names)]


def hint(failure=None, skip=None, log="", packages=(), running=()):
    symptoms = Symptoms(
        tree=TREE,
        system=None,
        modules=[],
        failures=[failure] if failure else [],
        load_errors=[],
        skips=[skip] if skip else [],
        logs=[log.encode()],
    )
    return service_hint(symptoms, services_named(running), packages, lambda path: path.startswith("tests/"))


@pytest.mark.parametrize(
    ("symptoms", "advice"),
    [
        ({"failure": REFUSED}, "add --service redis"),
        ({"failure": "[Errno 111] Connection refused", "log": "address = ('::1', 5432)"}, "add --service postgres"),
        ({"failure": "connect ECONNREFUSED 127.0.0.1:5432"}, "add --service postgres"),
        ({"failure": 'connection on socket "/run/.s.PGSQL.5432" failed: No such file'}, "add --service postgres"),
        ({"failure": "localhost:27017: [Errno 111] Connection refused"}, "[tool.exf.service.mongodb]"),
        ({"failure": "[Errno 2] No such file or directory: 'initdb'"}, "add --service postgres"),
        ({"failure": "Error -3 connecting to redis:6379. Temporary failure in name resolution"}, "at localhost"),
        ({"failure": "'DATABASE_URL'", "packages": ["psycopg2-binary"]}, "add --service postgres"),
        ({"skip": "REDIS_URL is not set"}, "add --service redis"),
        ({"skip": "Redis server is not running"}, "add --service redis"),
        ({"skip": NO_DSN, "packages": ["asyncpg"]}, "add --service postgres"),
        ({"skip": NO_DSN, "packages": ["asyncpg"], "running": ["postgres"]}, ": give them its address with --env SHOP"),
    ],
)
def test_the_hint_names_what_supplies_the_server(symptoms, advice):
    assert advice in hint(**symptoms)


@pytest.mark.parametrize(
    "symptoms",
    [
        {"failure": REFUSED, "running": ["redis"]},
        {"failure": "assert 6379 == 6380", "log": "port=6379"},
        {"failure": "[Errno 111] Connection refused", "log": "site-packages/client.py:5432: in connect"},
        {"skip": "could not import 'redis'"},
        {"skip": NO_DSN, "packages": ["pyodbc"]},
        {"skip": "GITHUB_URL is not set", "packages": ["psycopg"]},
    ],
)
def test_no_server_is_suggested_where_it_cannot_help(symptoms):
    assert hint(**symptoms) is None


def test_only_a_server_that_is_absent_stops_the_search_for_packages():
    assert lacks_a_server([REFUSED], [], [], [])
    assert lacks_a_server([], [NO_DSN], [], [])
    assert not lacks_a_server([REFUSED], [], [], services_named(["redis"]))
    assert not lacks_a_server([], ["redis is not installed"], [], [])
