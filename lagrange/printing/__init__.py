"""Folding the index algebra back into a tree, and writing a tree out."""
