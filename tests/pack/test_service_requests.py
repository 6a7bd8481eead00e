"""What the command line and a project's settings may say about services."""

import pytest

from exhibit_format.errors import CannotRun, UsageError
from tests.helpers.declared import tree_of
from verifier.ecosystems.options import EnvironmentOptions
from verifier.pack.settings import read_settings
from verifier.rootfs.services import finding
from verifier.rootfs.services.capturing import capture_service
from verifier.rootfs.services.requests import settle_services
from verifier.sandbox.context import Context


def wanted(settings, *given):
    read = read_settings(tree_of({"pyproject.toml": settings}))
    return settle_services(read.fill(EnvironmentOptions(services=given)).services)


@pytest.mark.parametrize(
    "settings",
    [
        '[tool.exf.service.cache]\nstart = "memcached -p 11211"\nport = 11211\ninit = "sh -c true"',
        '[[tool.exf.services]]\nname = "cache"\nstart = ["memcached", "-p", "11211"]\nport = "11211"\n'
        'init = [["sh", "-c", "true"]]',
    ],
)
def test_a_description_may_be_written_in_either_way(settings):
    [cache] = wanted(settings)
    assert (cache.service.start, cache.service.port) == (("memcached", "-p", "11211"), 11211)
    assert (cache.service.init, cache.programs) == ((("sh", "-c", "true"),), ("memcached",))


@pytest.mark.parametrize("key", ["init", "start", "ready", "prepare"])
def test_a_command_that_was_pasted_with_a_no_break_space_is_refused(key):
    with pytest.raises(UsageError, match="no-break space"):
        wanted(f'[tool.exf.service.redis]\n{key} = "redis-cli\N{NO-BREAK SPACE}ping"')


def test_settings_change_a_known_server_and_the_author_says_where_it_is():
    settings = '[tool.exf.service.postgres]\nport = 5433\nenv = { PGDATABASE = "shop" }'
    postgres, redis = wanted(settings, "PostgreSQL=/srv/pg", "redis", "valkey")
    assert (postgres.place, redis.place) == ("/srv/pg", None)
    assert (postgres.service.env["PGPORT"], postgres.service.env["PGDATABASE"]) == ("5433", "shop")


def test_a_path_in_a_command_is_the_sandboxs_and_carries_nothing():
    [service] = wanted('[tool.exf.service.own]\nstart = "/work/serve"\nport = 8000')
    assert capture_service(service, Context()) is None


@pytest.mark.parametrize(
    "settings",
    [
        '[tool.exf]\nservice = "postgres=/srv/pg"',
        '[tool.exf.service.postgres]\npath = "/srv/pg"',
        '[tool.exf.service.postgres]\nprograms = ["git"]',
        '[tool.exf.service.own]\nstart = "x"\nport = 8000\nprograms = ["/srv/x"]',
        '[tool.exf.service."../own"]\nstart = "x"\nport = 8000',
        '[tool.exf.service.python]\nstart = "x"\nport = 8000',
        '[tool.exf.service.own]\nstart = "x"',
        '[tool.exf.service.own]\nstart = ""\nport = 8000',
        '[tool.exf.service.own]\nstart = "x"\nport = 80',
        '[tool.exf.service]\nstart = "x"',
        "[tool.exf]\nservice = 1",
    ],
)
def test_settings_that_name_a_file_of_the_host_or_are_incomplete_are_refused(settings):
    with pytest.raises(UsageError) as raised:
        wanted(settings)
    assert raised.value.reason == "bad-settings"


@pytest.mark.parametrize(
    ("given", "said"),
    [("mysql", "there is no service mysql"), ("redis,postgres", "takes NAME"), ("own=/srv", "a path only for")],
)
def test_a_request_that_exf_cannot_meet_says_why(given, said):
    with pytest.raises(UsageError, match=said):
        settle_services([given])


def test_two_services_cannot_share_a_port():
    with pytest.raises(UsageError, match="both have the port 6379"):
        wanted('[tool.exf.service.own]\nstart = "x"\nport = 6379', "redis")


def test_a_missing_server_says_how_to_install_it(monkeypatch, tmp_path):
    (tmp_path / "redis-server").write_text("#!/bin/sh\n")
    (tmp_path / "redis-server").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(finding, "_SYSTEM_FOLDERS", ())
    with pytest.raises(CannotRun) as raised:
        finding.require_server("redis")
    assert raised.value.reason == "no-service"
    assert "apt install redis-server" in raised.value.hint
