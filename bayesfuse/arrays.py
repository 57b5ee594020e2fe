"""Names for the types that the package passes around."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Reals = NDArray[np.floating[Any]]  # in single or double precision
type Bools = NDArray[np.bool_]
type Ints = NDArray[np.int64]
type PathLike = str | os.PathLike[str]
