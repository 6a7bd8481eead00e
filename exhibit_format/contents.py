"""What the blobs hold, checked against the statement and judged again (spec §9, steps 9 to 15)."""

from collections.abc import Mapping
from dataclasses import dataclass

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack
from exhibit_format.git.source import read_states
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PytestRun, PythonEnvironment, TreeRef
from exhibit_format.model.mission import MissionClaim
from exhibit_format.model.statement import Predicate
from exhibit_format.rules import Claim
from exhibit_format.rules.flip1.case import FlipCase, check_flip, flip_sides
from exhibit_format.rules.mission1.judge import MissionCase, check_mission
from exhibit_format.rules.mission1.sides import mission_sides
from exhibit_format.rules.python.build_trees import check_build_tree
from exhibit_format.rules.sides import Sides

Case = FlipCase | MissionCase


@dataclass(frozen=True)
class Contents:
    objects: ObjectStore
    states: Mapping[str, Tree]
    builds: Mapping[str, Tree]
    evidence: Tree
    case: Case


def read_contents(predicate: Predicate, blobs: Mapping[str, BlobFile], *, keep_files: bool) -> Contents:
    _check_references(predicate, blobs)  # step 9
    source, claim = predicate.source, predicate.claim
    judge_reads_files = isinstance(claim, MissionClaim) and claim.reads_files
    objects = read_pack(blobs[source.pack], keep_blobs=keep_files or judge_reads_files)  # step 10
    states = read_states(objects, source.states, source.submodules)  # step 11
    sides = sides_of(claim, predicate.run, states)  # step 12
    builds = {}
    if isinstance(predicate.environment, PythonEnvironment):
        builds = read_builds(predicate.environment, sides, blobs, keep_files=keep_files)  # step 13
    evidence = _read_trees({"": predicate.evidence}, blobs, keep_files=True)[""]
    case: Case
    if isinstance(claim, MissionClaim):  # steps 14 and 15
        case = check_mission(claim, states, sides, evidence)
        ran = any(case.records.runs.values())
    else:
        case = check_flip(claim, sides, evidence, builds)
        ran = case.judgement.verdict != "UNCERTAIN"
    if ran and not isinstance(predicate.environment, PythonEnvironment):
        raise Rejected("bad-statement", "it claims that tests ran, but has no environment to run them in")
    return Contents(objects, states, builds, evidence, case)


def sides_of(claim: Claim, run: PytestRun, states: Mapping[str, Tree]) -> Sides:
    return mission_sides(claim, run, states) if isinstance(claim, MissionClaim) else flip_sides(claim, run, states)


def read_builds(
    environment: PythonEnvironment, sides: Sides, blobs: Mapping[str, BlobFile], *, keep_files: bool = True
) -> dict[str, Tree]:
    if environment.builds and environment.builds.keys() != sides.trees.keys():
        raise Rejected("bad-statement", "there must be a build tree for each state, or for none")
    builds = _read_trees(environment.builds, blobs, keep_files=keep_files)
    for side, tree in sides.trees.items():
        check_build_tree(builds[side].files if builds else {}, tree.files, environment, sides.is_test_file)
    return builds


def essential_blobs(predicate: Predicate) -> set[str]:
    """Those that even a thin exhibit carries."""
    builds = predicate.environment.builds if isinstance(predicate.environment, PythonEnvironment) else {}
    return {predicate.source.pack, predicate.evidence.pack, *(build.pack for build in builds.values())}


def _check_references(predicate: Predicate, present: Mapping[str, BlobFile]) -> None:
    packs, wheels, places = essential_blobs(predicate), set(), [predicate.run.directory, *predicate.source.submodules]
    if isinstance(environment := predicate.environment, PythonEnvironment):
        packs.add(environment.runtime.pack)
        wheels = {wheel.sha256 for wheel in (*environment.wheels, *environment.build_wheels)}
        places += [project.path for project in environment.projects]
        paths.check(environment.runtime.python)
    for place in filter(None, places):
        paths.check(place)
    pinned_wheels = {blob.sha256 for blob in predicate.blobs if blob.format == "wheel"}
    pinned_packs = {blob.sha256 for blob in predicate.blobs} - pinned_wheels
    if stray := (packs - pinned_packs) | (wheels - pinned_wheels):
        raise Rejected("bad-statement", f"the statement uses the blob {min(stray)}, but does not pin it as that kind")
    if absent := essential_blobs(predicate) - present.keys():
        raise Rejected("missing-member", f"the file lacks the blob {min(absent)}, which no exhibit may leave out")


def _read_trees(refs: Mapping[str, TreeRef], blobs: Mapping[str, BlobFile], *, keep_files: bool) -> dict[str, Tree]:
    stores = {pack: read_pack(blobs[pack], keep_blobs=keep_files) for pack in {ref.pack for ref in refs.values()}}
    return {name: read_tree(stores[ref.pack], ref.tree) for name, ref in refs.items()}
