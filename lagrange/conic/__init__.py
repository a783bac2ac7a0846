"""Cone programs as sparse matrices."""
