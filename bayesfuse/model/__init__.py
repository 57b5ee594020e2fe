"""A fitted model, and every guard on its training trials and its cases."""

from bayesfuse.model.model import Model

__all__ = ["Model"]
