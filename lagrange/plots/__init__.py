"""Pictures of a solved model. Only drawing needs matplotlib, which is the extra [plot]."""
