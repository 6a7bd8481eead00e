"""Layers: trees of programs that a sandbox mounts beside the runtime, whatever language is tested."""
