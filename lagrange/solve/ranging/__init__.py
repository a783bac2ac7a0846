"""Sensitivity analysis of a linear program: ranges from an optimal basis, and prices that are not unique."""
