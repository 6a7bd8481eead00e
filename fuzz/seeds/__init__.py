"""The first inputs of the targets. They come from the conformance generator, or are written here."""
