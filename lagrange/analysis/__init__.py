"""Signs, curvature, and the atoms that spellings of mathematics stand for."""
