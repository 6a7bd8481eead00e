"""What the blobs hold, checked against the statement and judged again (spec §9, steps 9 to 15)."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.changed_blobs import ChangedBlobs
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack
from exhibit_format.git.source import read_states
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Environment, TreeRef
from exhibit_format.model.flip2 import waivers_of
from exhibit_format.model.mission import MissionClaim
from exhibit_format.model.statement import Predicate
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.kinds import environment_kind, references_of, run_kind
from exhibit_format.rules.registry import Case, rules_for
from exhibit_format.rules.sides import Sides
from exhibit_format.rules.withheld import check_can_be_withheld


@dataclass(frozen=True)
class Contents:
    """The trees of an exhibit, and its claim with the sides, the records and the judgement."""

    objects: ObjectStore
    states: Mapping[str, Tree]
    builds: Mapping[str, Tree]
    evidence: Tree
    case: Case
    keeps_files: bool = True  # if not, the states' files have ids and sizes, but cannot be read
    held_blobs: Mapping[str, bytes] = field(default_factory=dict)  # then, by id: most changed files and named modules


def read_contents(predicate: Predicate, blobs: Mapping[str, BlobFile], *, keep_files: bool) -> Contents:
    """Read and check all that the predicate refers to. Without `keep_files`, files are hashed but cannot be read."""
    source, claim = predicate.source, predicate.claim
    rules = rules_for(claim)
    _check_references(predicate, blobs)  # step 9
    reads_files = rules.reads_files(claim) or run_kind(predicate.run).test_file_rule.inline_tests is not None
    keeps_source = keep_files or reads_files
    selectors = claim.selectors if isinstance(claim, MissionClaim) else claim.tests
    roots = [] if keeps_source else [state.tree for state in source.states.values()]
    changed = ChangedBlobs(roots, dict.fromkeys(map(file_of, selectors)))
    objects = read_pack(blobs[source.pack], keep_blobs=keeps_source, changed=changed)  # step 10
    states = read_states(objects, source.states, source.submodules, source.withheld or ())  # step 11
    sides = rules.sides(claim, predicate.run, states)  # step 12
    check_can_be_withheld(
        states, selectors, run_kind(predicate.run).test_file_rule, record_version=rules.record_version
    )
    builds = read_builds(predicate.environment, sides, blobs, keep_files=keep_files)  # step 13
    evidence_objects = read_pack(blobs[predicate.evidence.pack], keep_blobs=True)
    evidence = read_tree(evidence_objects, predicate.evidence.tree)
    case = rules.check(claim, sides, evidence, builds)  # steps 14 and 15
    if case.tests_ran and not environment_kind(predicate.environment).runs_tests:
        raise Rejected("bad-statement", "it claims that tests ran, but has no environment to run them in")
    # The waiver frees a claim from showing that changed code ran, and it is how a reader learns of the other versions.
    if environment_kind(predicate.environment).differs_by_side != ("dependency-change" in waivers_of(claim)):
        raise Rejected("bad-statement", "dependencies differ by side with the waiver dependency-change, and only then")
    return Contents(objects, states, builds, evidence, case, keeps_files=keeps_source, held_blobs=changed.contents)


def read_builds(
    environment: Environment, sides: Sides, blobs: Mapping[str, BlobFile], *, keep_files: bool = True
) -> dict[str, Tree]:
    """Return each side's build tree, once the environment's kind has accepted them. There may be none at all."""
    refs = references_of(environment).builds
    if refs and refs.keys() != sides.trees.keys():
        raise Rejected("bad-statement", "there must be a build tree for each state, or for none")
    builds = _read_trees(refs, blobs, keep_files=keep_files)
    environment_kind(environment).check_builds(environment, sides, builds)
    return builds


def essential_blobs(predicate: Predicate) -> set[str]:
    """Return the digests of the blobs that even a thin exhibit carries: source, evidence and build trees."""
    builds = references_of(predicate.environment).builds
    build_packs = {build.pack for build in builds.values()}
    return {predicate.source.pack, predicate.evidence.pack} | build_packs


def _check_references(predicate: Predicate, present: Mapping[str, BlobFile]) -> None:
    """Reject a predicate that names an unsafe path or an unpinned blob, or whose essential blobs are absent."""
    environment = references_of(predicate.environment)
    folders = [folder for folder in (predicate.run.directory, *predicate.source.submodules) if folder]
    for path in (*environment.paths, *run_kind(predicate.run).paths, *folders, *(predicate.source.withheld or ())):
        paths.check(path)

    essential = essential_blobs(predicate)
    pinned_wheels = {blob.sha256 for blob in predicate.blobs if blob.format == "wheel"}
    pinned_packs = {blob.sha256 for blob in predicate.blobs} - pinned_wheels
    used_packs = essential | environment.packs
    unpinned = (used_packs - pinned_packs) | (environment.wheels - pinned_wheels)
    if unpinned:
        message = f"the statement uses the blob {min(unpinned)}, but does not pin it as that kind"
        raise Rejected("bad-statement", message)

    absent = essential - present.keys()
    if absent:
        raise Rejected("missing-member", f"the file lacks the blob {min(absent)}, which no exhibit may leave out")


def _read_trees(refs: Mapping[str, TreeRef], blobs: Mapping[str, BlobFile], *, keep_files: bool) -> dict[str, Tree]:
    """Return the tree of each reference. A pack that several of them share is read once.

    Each is read to its end before the next is begun, so that of two faults the first in the statement is named.
    """
    stores: dict[str, ObjectStore] = {}
    trees = {}
    for name, ref in refs.items():
        if ref.pack not in stores:
            stores[ref.pack] = read_pack(blobs[ref.pack], keep_blobs=keep_files)
        trees[name] = read_tree(stores[ref.pack], ref.tree)
    return trees
