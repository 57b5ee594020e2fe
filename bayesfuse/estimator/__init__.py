"""The model behind other libraries' interfaces."""

from pathlib import Path

from bayesfuse.estimator.comparison import Comparison
from bayesfuse.estimator.fusion import Fusion

__all__ = ["Comparison", "Fusion", "load"]


def load(path: str | Path) -> Fusion | Comparison:
    """Read a model that `save` or `bayesfuse fit` wrote. It fits nothing, and runs no code.

    A model of scores is a `Fusion`, and one of measurements a `Comparison`.

    Parameters
    ----------
    path : str or Path

    Examples
    --------
    >>> Fusion(shape="linear").fit([0.1, 0.4, 0.3, 0.9], [0, 0, 1, 1]).save("model.nc")
    >>> load("model.nc").shape
    'linear'
    """
    from bayesfuse.storing.model_file import load_model

    model, population = load_model(path)
    return Comparison.from_model(model, population) if population else Fusion.from_model(model)
