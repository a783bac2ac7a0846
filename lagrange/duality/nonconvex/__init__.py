"""Duals of models that are not convex."""
