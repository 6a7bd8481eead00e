"""How an option of `pack` is declared: as an `Option` in the annotation of the field that holds its value.

The fields are those of `PackRequest` and `EnvironmentOptions`. The command line, `[tool.exf]`, a manifest's columns
and the MCP server all derive from them, and each has one reader for each `Kind` of value that it accepts.
"""

import dataclasses
from dataclasses import dataclass
from enum import Enum, Flag, auto


class Kind(Enum):
    """The kind of value that an option takes.

    Settings come from a repository that may be a stranger's, and MCP arguments from a client. Those two front ends
    narrow or refuse every kind that can name something on the host. So such a value is never a WORD or one of NAMES.
    """

    FLAG = auto()
    COUNT = auto()  # a whole number from 1 to the option's maximum
    WORD = auto()
    PROSE = auto()
    DATE = auto()
    NAMES = auto()
    VARIABLES = auto()  # NAME=VALUE pairs
    ARGUMENTS = auto()  # words for a program in the sandbox
    COMMAND = auto()  # a program in the sandbox and its arguments, split into words
    COMMANDS = auto()

    # These name something inside the repository.
    TESTS = auto()
    TEST_FILES = auto()  # a leading `!` takes a path out of the test files
    TREE_PATHS = auto()

    # These can name something on the host.
    REPOSITORY = auto()
    STATE = auto()  # a revision, or a folder or archive of code
    TOOLCHAIN = auto()  # a version or a path
    REQUIREMENTS = auto()
    PROGRAMS = auto()  # names or paths
    SERVICES = auto()  # NAME or NAME=PATH; in settings, names or descriptions
    FILES = auto()  # on the host, or else in the repository
    HOST_FOLDER = auto()
    IMAGE = auto()


class Place(Flag):
    """Where an option may be given."""

    PACK = auto()  # `exf pack`
    OTHER_COMMANDS = auto()  # `exf batch`, `exf import` and `exf investigate`
    MANIFEST = auto()
    SETTINGS = auto()
    MCP = auto()

    OPERATOR = PACK | OTHER_COMMANDS | MANIFEST  # what the person who runs exf writes
    EVERYWHERE = OPERATOR | SETTINGS | MCP


@dataclass(frozen=True)
class Option:
    """One option of `pack`.

    `name` is the flag without its dashes, the setting, and (with underscores) the column. The MCP argument has the
    name of the field. The field's default must be false or empty, which stands for "not given".
    """

    name: str
    kind: Kind
    places: Place
    help: str
    _: dataclasses.KW_ONLY
    panel: str | None = None  # the heading in --help
    placeholder: str | None = None  # stands for the value in --help
    maximum: int | None = None  # of a COUNT
    short_flag: str | None = None
    setting_alias: str | None = None
    adds_to_setting: bool = False  # a given value is added to the setting's, and does not replace it
    mcp_help: str | None = None  # for where a client may ask for less than `help` says
    only_for: tuple[str, ...] = ()  # the names of the languages that can use it, unless all can
    instead: str | None = None  # the hint for whoever gives it in another language
    implies_runner: str | None = None  # the only runner that can use it

    def suits(self, language: str) -> bool:
        """Return whether the language of this name can use the option."""
        return not self.only_for or language in self.only_for


def declared_options(holder: type) -> dict[str, Option]:
    """Return the options that a dataclass declares, by the names of their fields."""
    options = {}
    for field in dataclasses.fields(holder):
        for note in getattr(field.type, "__metadata__", ()):
            if isinstance(note, Option):
                options[field.name] = note
    return options
