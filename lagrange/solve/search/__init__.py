"""Solves models that are not convex, for the best point that can be found and the bounds that can be proven.

`global_search` lists the methods that prove an optimum, `local_search` only finds points, and `proximal_bundle`
maximizes a dual function that has no formula.
"""
