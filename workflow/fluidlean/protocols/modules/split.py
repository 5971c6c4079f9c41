"""Families of modules, and which side of the split each is on."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

RULE = (
    "A family is test if the first 8 hex digits of the SHA-256 of `<salt>:<family>`, over 2^32, "
    "are less than `fraction`, unless it holds a train_only module."
)


def family(module: str, suffixes: Sequence[str]) -> str:
    """By the name alone, so that a twin keeps its side when its base comes or goes."""
    for suffix in sorted(suffixes, key=len, reverse=True):
        base = module.removesuffix(suffix)
        if base != module and base.rstrip("."):
            return family(base.rstrip("."), suffixes)
    return module


def sides(modules: Collection[str], settings: Mapping[str, Any]) -> dict[str, str]:
    suffixes = settings["variant_suffixes"]
    forced = {family(module, suffixes) for module in settings["train_only"]}

    def side(name: str) -> str:
        draw = int(hashlib.sha256(f"{settings['salt']}:{name}".encode()).hexdigest()[:8], 16) / 2**32
        return "test" if draw < settings["fraction"] and name not in forced else "train"

    return {module: side(family(module, suffixes)) for module in modules}
