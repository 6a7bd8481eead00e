"""The targets, by name. Each repairs what lies around its input, so that the input reaches its parser."""

from fuzz.target import Target
from fuzz.targets import archives, builds, keys, locks, packs, probes, reports, statements, trials

TARGETS: dict[str, Target] = {
    **packs.TARGETS,
    **keys.TARGETS,
    **statements.TARGETS,
    **trials.TARGETS,
    **reports.TARGETS,
    **probes.TARGETS,
    **locks.TARGETS,
    **archives.TARGETS,
    **builds.TARGETS,
}
