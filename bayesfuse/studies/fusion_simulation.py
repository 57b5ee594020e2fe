"""A simulated stand-in for the fusion paper's NIST'99 scores, which we do not have."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

TRAIN_COUNTS = (1_311, 14_617)
TEST_COUNTS = (1_846, 19_846)
SYSTEMS = tuple(f"sim{number:02}" for number in range(1, 13))

# Chosen to resemble what the paper reports: a best system at 10%, about 7% fused, and two poor systems that
# correlate least. Within a class, the scores are Gaussian and share one factor, with these loadings.
EERS = np.array([10, 11, 11.5, 12.5, 13, 14, 15, 16, 17, 18.5, 27, 31]) / 100
LOADINGS = np.array([0.65, 0.88, 0.87, 0.86, 0.85, 0.84, 0.83, 0.82, 0.81, 0.80, 0.45, 0.40])
# Real systems do not share a scale, which is why weights are compared after standardising.
UNITS = np.array([1, 0.2, 5, 1, 10, 0.5, 2, 1, 0.1, 20, 1, 3])


def simulated_fusion_scores(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and test tables of the paper's sizes: `label` (1 for H1), then 12 correlated systems.

    Parameters
    ----------
    seed : int

    Examples
    --------
    >>> train, test = simulated_fusion_scores()
    >>> train.shape, test.shape
    ((15928, 13), (21692, 13))
    """
    rng = np.random.default_rng(seed)

    def table(counts: tuple[int, int]) -> pd.DataFrame:
        label = np.repeat([1, 0], counts)
        shared = rng.normal(size=(len(label), 1))
        own = rng.normal(size=(len(label), len(SYSTEMS)))
        scores = -2 * ndtri(EERS) * label[:, None] + LOADINGS * shared + np.sqrt(1 - LOADINGS**2) * own
        return pd.DataFrame({"label": label} | dict(zip(SYSTEMS, (scores * UNITS).T, strict=True)))

    return table(TRAIN_COUNTS), table(TEST_COUNTS)
