"""The files that say which modules Go's tests are built from, which a patch may not change."""

from verifier.ecosystems.layered.guard import BuildFiles

BUILD_FILES = BuildFiles(names=("go.mod", "go.sum", "go.work", "go.work.sum"), folders=("vendor",))
