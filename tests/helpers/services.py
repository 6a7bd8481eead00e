"""Marks for the tests that start real servers."""

import pytest

from verifier.rootfs.services.finding import find_server

needs_postgres = pytest.mark.skipif(not find_server("postgres"), reason="needs a PostgreSQL server")
needs_redis = pytest.mark.skipif(not find_server("redis"), reason="needs a Redis or Valkey server")
