"""Ways to compute a posterior. Nothing here imports PyMC."""
