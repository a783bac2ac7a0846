"""From text to the tree, and from the tree to a problem."""
