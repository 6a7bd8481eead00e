"""Make up for what an exhibit's file leaves out: fetch its dependencies, and use the verifier's own toolchain."""

from contextlib import suppress
from dataclasses import replace

from exhibit_format.errors import CannotRun
from exhibit_format.reader import Opened
from verifier.ecosystems.interfaces import EnvironmentSummary
from verifier.ecosystems.registry import blobs_for_replay, describe_environment
from verifier.sandbox.context import Context
from verifier.verify.blobs import absent_blobs, missing_blobs_error
from verifier.verify.options import LOCAL, ReplayOptions


def supply(opened: Opened, options: ReplayOptions, context: Context) -> ReplayOptions:
    """Fetch dependencies if the options ask for that, and return the options with the toolchain settled.

    The exhibit's own runtime is used wherever it is to be had. Otherwise the replay becomes an independent one. No
    sandbox is started, and options that were settled before are returned as they are.
    """
    environment = opened.predicate.environment
    summary = describe_environment(environment)
    if options.is_settled or not summary:
        return options

    def absent(digests: set[str]) -> list[str]:
        return absent_blobs(opened, digests, options.blob_folders, context.cache)

    absent_runtime = [] if options.toolchain else absent(summary.runtime_blobs)
    is_independent = bool(options.toolchain or absent_runtime)
    needed = blobs_for_replay(environment, independent=is_independent)
    if options.fetch:
        from verifier.verify.fetching import fetch_blobs  # only this option loads code that uses the network

        fetch_blobs(opened, absent(needed), options.blob_folders, context)
        with suppress(CannotRun):  # a sealed replay needs what is left only if it goes on to build other code
            for_builds = blobs_for_replay(environment, independent=True) - needed
            fetch_blobs(opened, absent(for_builds), options.blob_folders, context)
    if not absent_runtime:
        return replace(options, is_settled=True)
    absent_dependencies = absent(needed)
    if absent_dependencies:
        _refuse_foreign_platform(summary.platform)
        missing = absent_dependencies if options.fetch else absent_runtime + absent_dependencies
        raise missing_blobs_error(opened, missing, options.blob_folders, context.cache)
    return replace(options, toolchain=LOCAL, lacks_runtime=True, is_settled=True)


def _refuse_foreign_platform(platform: str) -> None:
    """Raise CannotRun for a processor that exf does not emulate, so that nobody fetches blobs which cannot run."""
    from verifier.sandbox.emulation import processor_of  # a check without a replay does not load these two
    from verifier.sandbox.host import host_platform

    native = host_platform()
    if platform != native:
        processor_of(platform, native)  # it raises the refusal


def differences(packed: EnvironmentSummary, own: EnvironmentSummary) -> list[str]:
    """Return a phrase for each part of the verifier's runtime that is not known to have the exhibit's version."""
    found = []
    if (own.version, own.platform) != (packed.version, packed.platform):
        where = "" if own.platform == packed.platform else f" on {own.platform}"
        found.append(f"{own.toolchain} {own.version}{where}")
    packed_versions = {(layer.name, layer.origin.version) for layer in packed.layers if layer.origin.version}
    for layer in own.layers:
        if (layer.name, layer.origin.version) not in packed_versions:
            found.append(f"{layer.name} {layer.origin.version or ''}".strip())
    return [*found, *own.programs]  # no exhibit records the version of a program
