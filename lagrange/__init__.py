"""A modelling language for Lagrange duality."""
