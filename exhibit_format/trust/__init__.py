"""Whom to trust: policies, trust files and attestations."""
