"""The PyMC route. `estimates` does not import PyMC, so `bf1` and `bf2` on saved traces do without it."""
