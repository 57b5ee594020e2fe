"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Reals = NDArray[np.floating[Any]]  # in single or double precision
type Bools = NDArray[np.bool_]
type Ints = NDArray[np.int64]
