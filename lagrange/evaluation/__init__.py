"""The values of expressions on arrays."""
