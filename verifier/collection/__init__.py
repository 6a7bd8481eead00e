"""Collections: a folder of thin exhibits, one copy of each blob, and a signed index (spec §15)."""

from verifier.collection.extracting import extract_member
from verifier.collection.reading import Collection, Member, is_collection, open_collection, own_members
from verifier.collection.writing import add_draft, add_to_collection

__all__ = [
    "Collection",
    "Member",
    "add_draft",
    "add_to_collection",
    "extract_member",
    "is_collection",
    "open_collection",
    "own_members",
]
