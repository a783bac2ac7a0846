from __future__ import annotations


def exact_section(derivation, head):
    return None
