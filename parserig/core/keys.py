"""Content keys: work is named by all that can change its result, and nothing else."""

import hashlib

import msgspec


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def content_key(*facts: object) -> str:
    """Mappings count without their order; pass a list of pairs where order matters."""
    return digest(msgspec.json.encode(facts, order="deterministic"))
