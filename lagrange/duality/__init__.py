"""From a problem to its Lagrangian, its dual function and its dual."""
