"""The name that a slip most likely meant."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    folded = {other.lower(): other for other in sorted(known)}
    matches = get_close_matches(name[:100].lower(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None
