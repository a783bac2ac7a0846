"""Duality explained: worked derivations, KKT conditions and conjugates."""
