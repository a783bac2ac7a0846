"""Atoms: one small file a function or family."""
