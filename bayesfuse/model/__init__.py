"""A fitted model, and every guard on its training trials and its cases. `Fusion` and the commands both use it."""

from bayesfuse.model.fitting import fit_measurements, fit_model
from bayesfuse.model.model import Model

__all__ = ["Model", "fit_measurements", "fit_model"]
