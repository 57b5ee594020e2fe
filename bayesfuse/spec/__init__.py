"""What a model is, as data: its settings, and all that the training trials fix before any posterior."""

from bayesfuse.spec.settings import Spec

__all__ = ["Spec"]
