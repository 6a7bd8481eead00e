"""A PARTIAL exhibit and a fix make a new exhibit, which cites the old one and is judged afresh."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.source import State, read_states
from exhibit_format.git.trees import Files, Tree, changed_paths, write_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import TreeRef
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.registry import rules_for
from verifier.ecosystems.build_trees import copy_files
from verifier.ecosystems.interfaces import Environment
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.pack.packing import Output, Packed, refuse_own_key, write_proof
from verifier.pack.proof import Proof, with_further_tests, without_unused_waivers
from verifier.reuse.code import Code
from verifier.reuse.results import RetestResult
from verifier.reuse.retester import Retester, change_filter_for
from verifier.source.intake import needed_objects
from verifier.source.secret_files import secret_warnings, warn_of_secrets
from verifier.support.errors import NotProven
from verifier.support.outputs import check_file
from verifier.support.scratch import scratch_folder
from verifier.support.wording import some_of
from verifier.trial.draft import DraftSource, make_draft
from verifier.trial.flip_runs import run_trial
from verifier.trial.remarks import remarks_on
from verifier.verify.blobs import gather_blobs
from verifier.verify.emulated_runs import inconclusive
from verifier.verify.replay import refuse_ceilings


def check_completable(retester: Retester, output: Output) -> None:
    """Raise an error if `--pack` cannot succeed. This comes ahead of the work, so that none is lost."""
    if retester.has_fix:
        raise UsageError("has-a-fix", "--pack completes a PARTIAL exhibit, and this one has a fix", "use `exf pack`")
    if retester.options.toolchain and not retester.options.lacks_runtime:
        raise UsageError(
            "bad-option", "--pack keeps the exhibit's own toolchain, so --toolchain and --python have no use"
        )
    if not output.path:
        raise UsageError("bad-option", "--pack needs a file to write", "name it with -o")
    check_file(output.path, overwrite=output.overwrite)
    _environment_blobs(retester)  # the new exhibit pins the same ones, so nothing may stand in for them


def complete(retester: Retester, code: Code, passed: RetestResult, output: Output, signer: Signer) -> Packed:
    """Write a new exhibit with this code as its fix. `passed` is how the old exhibit's own tests did on it."""
    if passed.new_plugins:
        runner = runner_for(retester.settings).name
        message = f"a new exhibit would load the {runner} plugins that the fix adds: {some_of(passed.new_plugins)}"
        raise NotProven("adds-plugin", message, "pack it with `exf pack` if they belong to the fix")
    opened = retester.opened
    source = retester.source
    states = {BUGGY: source.states[BUGGY], FIXED: _fixed_state(opened, code)}
    objects = needed_objects(opened.contents.objects, states, source.submodules)
    refuse_own_key(objects, signer.public_key)
    secrets = warn_of_secrets(read_states(objects, states, source.submodules), retester.context.progress)
    with scratch_folder() as scratch:
        proof = _prove(retester, objects, states, scratch)
        proof = dataclasses.replace(proof, warnings=[*secret_warnings(secrets), *proof.warnings], secrets=secrets)
        if code.commit and not states[FIXED].commit:
            same_hash_format = len(code.commit) == 2 * objects.id_bytes
            why = "has other tests than the exhibit" if same_hash_format else "has another hash"
            warning = f"the fix is packed as a tree with the exhibit's tests, since {code.commit[:12]} {why}"
            proof = dataclasses.replace(proof, warnings=[*proof.warnings, warning])
        assert output.path
        return write_proof(proof, output.path, output, signer, retester.context)


def _fixed_state(opened: Opened, code: Code) -> State:
    """Return the fix's commit if it has the exhibit's tests, or else a tree with those tests laid over it."""
    objects = opened.contents.objects
    config = opened.predicate.run.config
    change_filter = change_filter_for(opened)
    graded = change_filter.restored(
        code.files, [*change_filter.test_support(code.files), *change_filter.build_files(code.files)]
    )
    laid = change_filter.with_trusted_tests(graded, BUGGY)
    files = dict(laid.trees[BUGGY].files)
    if config and laid.config and laid.config != config:  # the new exhibit makes its own copy where it needs one
        files.setdefault(config, files.pop(laid.config))
    for copy in run_kind(opened.predicate.run).test_file_rule.shared_copies.values():
        del files[copy]  # the new exhibit makes its own
    if code.commit in objects.commits and _holds_the_same_test(opened, code.files, files):
        state = State(tree=objects.commit(code.commit).tree, commit=code.commit)
        try:
            if read_states(objects, {FIXED: state}, opened.predicate.source.submodules)[FIXED].files == code.files:
                return state
        except Rejected:
            pass  # it names a submodule's commit that is not at hand
    return State(tree=write_tree(objects, opened.contents.states[BUGGY].with_withheld(files)))


def _holds_the_same_test(opened: Opened, code: Files, laid: Files) -> bool:
    """Return whether the code has the exhibit's tests.

    Other test modules may differ, but not the claim's own, nor a helper, a configuration or a data file.
    """
    modules = set(map(file_of, opened.flip.claim.tests))
    rule = run_kind(opened.predicate.run).test_file_rule
    return all(rule.is_named_as_test(path) and path not in modules for path in changed_paths(code, laid))


def _prove(retester: Retester, objects: ObjectStore, states: dict[str, State], scratch: Path) -> Proof:
    """Build both states, run the trial, and return the unsigned exhibit."""
    source = retester.source
    context = retester.context
    claim = replace(retester.claim, reruns=retester.reruns)
    sides = rules_for(claim).sides(claim, retester.settings, read_states(objects, states, source.submodules))
    harness = retester.replay_environment.rebuilt_harness(sides)
    trial = run_trial(harness, claim, context.progress)
    refuse_ceilings(trial)
    if harness.emulated and trial.judgement.reason:
        raise inconclusive(harness.emulated, trial.judgement.detail)
    if not trial.judgement.reason:
        trial = with_further_tests(trial, claim, harness, context)
    judgement = trial.judgement
    records = trial.records
    claim = replace(claim, verdict=judgement.verdict, reason=judgement.reason, reach=judgement.reach)
    case = without_unused_waivers(FlipCase(claim, harness.sides, records, judgement), harness)
    environment, blobs = _environment(retester, harness.environment, harness.builds, scratch)
    draft = make_draft(
        case,
        DraftSource(objects, states, source.submodules, source.name, source.repository),
        retester.settings,
        sandbox=context.sandbox,
        environment=environment,
        blobs=blobs,
        attachments=dict(trial.logs()),
        cites=(retester.opened.id,),
    )
    run = trial.objected_run
    log = context.cache.save_log(f"retest-{run.record.side}", run.log) if run else None
    warnings = [] if judgement.reason else remarks_on(case, retester.settings, environment, harness.builds)
    return Proof(draft, case, judgement.detail, None, warnings, {}, log)


def _environment(
    retester: Retester, rebuilt: Environment, builds: Mapping[str, Tree], scratch: Path
) -> tuple[Environment, list[BlobFile]]:
    """Return the old exhibit's environment with the new builds, and all the blobs that it names."""
    ecosystem = ecosystem_for(rebuilt)
    blobs = _environment_blobs(retester)
    refs = {}
    for side, build in builds.items():
        store = ObjectStore()
        tree = write_tree(store, copy_files(build, store))
        blobs.append(write_pack(store, scratch / side))
        refs[side] = TreeRef(blobs[-1].blob.sha256, tree)
    return ecosystem.with_builds(rebuilt, refs), blobs


def _environment_blobs(retester: Retester) -> list[BlobFile]:
    """Return the very blobs that the old exhibit's environment names. Raise CannotRun if one is not to be had."""
    opened = retester.opened
    environment = opened.predicate.environment
    wanted = set(ecosystem_for(environment).describe(environment).blob_names)
    found = gather_blobs(opened, wanted, retester.options.blob_folders, retester.context.cache, exact=True)
    return list(found.values())
