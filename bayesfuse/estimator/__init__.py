"""The model behind other libraries' interfaces."""

from bayesfuse.estimator.fusion import Fusion, load

__all__ = ["Fusion", "load"]
