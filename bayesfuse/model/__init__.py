"""A fitted model, and every guard on its training trials and its cases."""

from bayesfuse.model.fitting import fit_model
from bayesfuse.model.model import Model

__all__ = ["Model", "fit_model"]
