"""Tables of the distributions that provide well-known modules, and pytest options, fixtures and marks."""

import re
from typing import NamedTuple

from verifier.ecosystems.python.plan.declared.model import normal

# Only where the usual spellings in `distributions_for` do not find it. The first is the one to advise.
_DISTRIBUTIONS = {
    "_cffi_backend": "cffi",
    "_pytest": "pytest",
    "absl": "absl-py",
    "argon2": "argon2-cffi",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "bson": "pymongo",
    "cairo": "pycairo",
    "Crypto": "pycryptodome",
    "Cryptodome": "pycryptodomex",
    "cv2": "opencv-python-headless opencv-python opencv-contrib-python",
    "dateutil": "python-dateutil",
    "distutils": "setuptools",
    "dns": "dnspython",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "factory": "factory-boy",
    "fitz": "pymupdf",
    "gi": "pygobject",
    "git": "gitpython",
    "google.protobuf": "protobuf",
    "grpc": "grpcio",
    "jose": "python-jose",
    "jwt": "pyjwt",
    "magic": "python-magic",
    "markdown_it": "markdown-it-py",
    "mpl_toolkits": "matplotlib",
    "multipart": "python-multipart",
    "MySQLdb": "mysqlclient",
    "nacl": "pynacl",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "psycopg2": "psycopg2-binary",
    "rest_framework": "djangorestframework",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "socks": "pysocks",
    "vcr": "vcrpy",
    "websocket": "websocket-client",
    "xdist": "pytest-xdist",
    "xprocess": "pytest-xprocess",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}
_SPELLINGS = ("{}", "python-{}", "py{}", "{}-python", "{}-py", "{}py", "{}-binary", "pytest-{}", "django-{}")

# Virtual environments used to come with these, so projects import them without saying so.
PREINSTALLED = {
    "pkg_resources": "setuptools<81",  # its last releases warn of its removal, or lack it
    "setuptools": "setuptools",
    "distutils": "setuptools",
    "pip": "pip",
}


NO_ASYNC_PLUGIN = "async def functions are not natively supported"  # pytest's words


class _Plugin(NamedTuple):
    """Each is a pattern. `settings` covers command-line options and ini keys."""

    settings: str = ""
    fixtures: str = ""
    marks: str = ""


_PLUGINS = {
    "anyio": _Plugin("anyio_mode", "anyio_backend.*|free_tcp_port.*", "anyio"),
    "hypothesis": _Plugin("--hypothesis-.*"),
    "inline-snapshot": _Plugin("--inline-snapshot"),
    "nbmake": _Plugin("--nbmake.*"),
    "nbval": _Plugin("--nbval.*"),
    "pyfakefs": _Plugin(fixtures="fs|fs_(class|module|session)"),
    "pytest-aiohttp": _Plugin(fixtures="aiohttp_.*"),
    "pytest-asyncio": _Plugin("--asyncio-.*|asyncio_.*", "event_loop.*|unused_(tcp|udp)_port.*", "asyncio"),
    "pytest-bdd": _Plugin("bdd_.*"),
    "pytest-benchmark": _Plugin("--benchmark-.*", "benchmark", "benchmark"),
    "pytest-black": _Plugin("--black"),
    "pytest-codspeed": _Plugin("--codspeed.*", "benchmark|codspeed_benchmark", "benchmark"),
    "pytest-console-scripts": _Plugin("script_launch_mode", "script_runner", "script_launch_mode"),
    "pytest-cov": _Plugin("--cov|--cov-.*|--no-cov.*", "no_cover", "no_cover"),
    "pytest-datadir": _Plugin(fixtures="(shared_|original_|lazy_)?datadir"),
    "pytest-dependency": _Plugin(marks="dependency"),
    "pytest-django": _Plugin(
        "--ds|--dc|--(reuse|create)-db|--no-?migrations|django_.*",
        "db|transactional_db|rf|admin_(client|user)|live_server|django_.*|mailoutbox|settings|client",
        "django_db|urls",
    ),
    "pytest-doctestplus": _Plugin("--doctest-(plus|rst).*|doctest_plus.*|text_file_format"),
    "pytest-dotenv": _Plugin("env_files|env_override_existing_values"),
    "pytest-env": _Plugin("env"),
    "pytest-flake8": _Plugin("--flake8|flake8-.*"),
    "pytest-forked": _Plugin("--forked", marks="forked"),
    "pytest-freezer": _Plugin(fixtures="freezer", marks="freeze_time"),
    "pytest-freezegun": _Plugin(fixtures="freezer", marks="freeze_time"),
    "pytest-html": _Plugin("--html|--self-contained-html"),
    "pytest-httpbin": _Plugin(fixtures="httpbin.*"),
    "pytest-httpserver": _Plugin(fixtures="httpserver.*"),
    "pytest-httpx": _Plugin(fixtures="httpx_mock", marks="httpx_mock"),
    "pytest-instafail": _Plugin("--instafail"),
    "pytest-isort": _Plugin("--isort"),
    "pytest-json-report": _Plugin("--json-report.*"),
    "pytest-memray": _Plugin("--memray", marks="limit_memory|limit_leaks"),
    "pytest-mock": _Plugin("mock_.*", "(class_|module_|package_|session_)?mocker"),
    "pytest-mpl": _Plugin("--mpl.*|mpl-.*", marks="mpl_image_compare"),
    "pytest-mypy": _Plugin("--mypy|--mypy-ignore-missing-imports"),
    "pytest-mypy-plugins": _Plugin("--mypy-(ini-file|pyproject-toml-file|only-local-stub|same-process)"),
    "pytest-order": _Plugin("--order-.*", marks="order"),
    "pytest-qt": _Plugin("qt_.*", "qtbot|qapp"),
    "pytest-random-order": _Plugin("--random-order.*", marks="random_order"),
    "pytest-randomly": _Plugin("--randomly-.*"),
    "pytest-recording": _Plugin("--record-mode|--block-network", "vcr", "vcr|block_network"),
    "pytest-regressions": _Plugin(fixtures="(data|file|num|image|dataframe|ndarrays)_regression"),
    "pytest-remotedata": _Plugin("--remote-data|remote_data_strict", marks="remote_data"),
    "pytest-repeat": _Plugin("--count", marks="repeat"),
    "pytest-rerunfailures": _Plugin("--reruns.*|--only-rerun|--rerun-except|reruns.*", marks="flaky"),
    "flaky": _Plugin("--(no-flaky-report|no-success-flaky-report|force-flaky)", marks="flaky"),
    "pytest-ruff": _Plugin("--ruff.*"),
    "pytest-socket": _Plugin("--(disable|force-enable)-socket|--allow-(hosts|unix-socket)", marks=".*able_socket"),
    "pytest-subprocess": _Plugin(fixtures="fp|fake_process"),
    "pytest-subtests": _Plugin(fixtures="subtests"),
    "pytest-timeout": _Plugin("--timeout.*|timeout|timeout_.*|session_timeout", marks="timeout"),
    "pytest-trio": _Plugin("trio_mode", "nursery|autojump_clock|mock_clock", "trio"),
    "pytest-vcr": _Plugin("--vcr-record.*", "vcr|vcr_cassette", "vcr"),
    "pytest-xdist": _Plugin(
        "-n.*|--numprocesses|--dist|--maxprocesses|--max-worker-restart|looponfailroots|rsyncdirs",
        "worker_id|testrun_uid",
        "xdist_group",
    ),
    "pytest-xprocess": _Plugin(fixtures="xprocess"),
    "requests-mock": _Plugin(fixtures="requests_mock"),
    "respx": _Plugin(fixtures="respx_mock", marks="respx"),
    "syrupy": _Plugin("--snapshot-.*", "snapshot"),
    "pytest-snapshot": _Plugin(fixtures="snapshot"),
    "time-machine": _Plugin(fixtures="time_machine", marks="time_machine"),
    "typeguard": _Plugin("--typeguard-.*|typeguard-.*"),
    "xdoctest": _Plugin("--xdoc.*|xdoctest_.*"),
}

_TOOLS = re.compile(
    r"(sphinx|mkdocs|flake8|types|pylint|mypy|tox|jupyter|pre-commit|pydata-sphinx|pallets-sphinx|myst).*|.*-stubs"
    r"|ruff|black|isort|pyright|basedpyright|ty|pyrefly|pyflakes|pycodestyle|pydocstyle|bandit|codespell|autopep8|yapf"
    r"|autoflake|pyupgrade|nox|twine|build|wheel|pip|pip-tools|pip-audit|safety|uv|hatch|poetry|pdm|flit|towncrier|prek"
    r"|bump-?2?version|bump-my-version|check-manifest|coveralls|codecov|furo|pdoc3?|ipython|ipdb|ipykernel|notebook|asv"
    r"|pytest-(sugar|pretty|watch|watcher|clarity|testmon|runner|enabler|checkdocs|mypy|ruff|black|flake8|pylint|perf)"
)
_HUGE = re.compile(r"(torch|tensorflow|jax|nvidia|cupy|cuda|triton|vllm|deepspeed|pyspark).*|.*-(gpu|cu\d+)")
_LARGE = re.compile(
    r"numpy|scipy|pandas|matplotlib|pyarrow|polars|numba|scikit-.+|astropy|netcdf4|cartopy|seaborn|boto3|botocore"
    r"|opencv-.+|pyqt\d|pyside\d|playwright"
)
# Clients of a server or of a system library. They often have to be compiled, and most tests do without them.
_DRIVERS = re.compile(
    r"psycopg2|psycopg-c|cx-oracle|oracledb|mysqlclient|pyodbc|pymssql|pylibmc|python-ldap|pywatchman|geoip2|maxminddb"
)


def distributions_for(module: str) -> list[str]:
    """Return the names that a distribution with this module may have, the likeliest first."""
    parts = module.split(".")
    found: list[str] = []
    for length in range(len(parts), 0, -1):
        prefix = ".".join(parts[:length])
        found += _DISTRIBUTIONS.get(prefix, "").split()
        found += [normal(spelling.format(prefix.strip("_"))) for spelling in _SPELLINGS]
    return found


def likeliest_distribution(module: str) -> str:
    """Return the one distribution to suggest to an author whose tests cannot import this module."""
    top = module.partition(".")[0]
    known = _DISTRIBUTIONS.get(".".join(module.split(".")[:2])) or _DISTRIBUTIONS.get(top)
    return known.split()[0] if known else normal(top.strip("_"))


def plugins_for(kind: str, name: str) -> list[str]:
    """Return the known plugins that define a name. `kind` is `settings`, `fixtures` or `marks`."""
    name = name.partition("=")[0].lower()
    return [plugin for plugin, offers in _PLUGINS.items() if name and re.fullmatch(getattr(offers, kind), name)]


def is_only_on_demand(name: str) -> bool:
    """Return whether a distribution is installed only when a test asks for it: a tool, a driver or a very large one."""
    return any(pattern.fullmatch(name) for pattern in (_TOOLS, _HUGE, _DRIVERS))


def is_large_or_on_demand(name: str) -> bool:
    """Return whether a distribution is known, without a download, to cost too much for a neighbouring test."""
    return bool(_LARGE.fullmatch(name)) or is_only_on_demand(name)
