"""The two-level Normal model (Lindley 1977), which speaker recognition knows as PLDA."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from bayesfuse.arrays import Floats, Ints

_LEAST_WITHIN = 1e-6  # of a feature's variance. Rounded features may never differ within a training source.
_LEAST_BETWEEN = 1e-3  # of the variance within a source


class TwoLevel(NamedTuple):
    """Along each of the `axes`, sources vary about the `centre` with the variance `between`.

    An item that was measured n times varies about its source with the variance `steady` + `noise` / n.
    """

    centre: Floats
    axes: Floats
    between: Floats
    steady: Floats
    noise: Floats

    @classmethod
    def learnt_from(cls, means: Floats, counts: Ints, sources: Ints, repeats: Floats | None) -> "TwoLevel":
        """From items' `means`, of about unit variance, with each source's items together.

        `repeats` is the covariance of an item's repeats, in units of the features' sds within a source. Where no item
        has repeats, they are taken to vary as the items of a source do.
        """
        residuals, centres, sizes = within_sources(means, sources)
        centre = centres.mean(axis=0)
        sds = within_sds(residuals)
        within = _shrunk(residuals / sds, len(means) - len(sizes))
        np.fill_diagonal(within, 1)
        spread, axes = eigh(_shrunk((centres - centre) / sds, len(sizes)), within)
        # The training items have the variance 1 along each axis, of which their repeats' noise is a part.
        typical = np.mean(1 / counts[(sizes > 1).repeat(sizes)])
        noise = np.ones(len(axes)) if repeats is None else np.minimum((repeats @ axes * axes).sum(axis=0), 1 / typical)
        between = np.maximum(spread - np.mean(1 / sizes), _LEAST_BETWEEN)
        return cls(centre, axes / sds[:, None], between, 1 - noise * typical, noise)

    def place(self, means: Floats) -> Floats:
        """The items' places along the axes."""
        return (means - self.centre) @ self.axes

    def variance(self, counts: Ints) -> Floats:
        """(items, axes), or just one row if all are alike."""
        return self.steady + self.noise / (counts if np.ptp(counts) else counts[:1])[:, None]

    def llr(self, first: Floats, second: Floats, first_variance: Floats, second_variance: Floats) -> Floats:
        """The natural-log likelihood ratio that items at these places have one source, against two."""
        totals = self.between + first_variance, self.between + second_variance
        determinant = self.between * (first_variance + second_variance) + first_variance * second_variance
        squares = first**2, second**2
        apart = squares[0] / totals[0] + squares[1] / totals[1] + np.log(totals[0] * totals[1])
        together = (squares[0] * totals[1] + squares[1] * totals[0] - 2 * self.between * (first * second)) / determinant
        return (apart - together - np.log(determinant)).sum(axis=1) / 2

    def rarity(self, places: Floats) -> Floats:
        """Each item's Mahalanobis distance from the centre of the population."""
        return np.sqrt((places**2 / (1 + self.between)).sum(axis=1))


def within_sources(means: Floats, sources: Ints) -> tuple[Floats, Floats, Ints]:
    """The items' deviations from their sources' centres, scaled to be unbiased; the centres; the sources' sizes."""
    _, starts, sizes = np.unique(sources, return_index=True, return_counts=True)
    centres = np.add.reduceat(means, starts) / sizes[:, None]
    size = sizes.repeat(sizes)
    deviations = (means - centres.repeat(sizes, axis=0))[size > 1]
    return deviations * np.sqrt(size[size > 1] / (size[size > 1] - 1))[:, None], centres, sizes


def within_sds(residuals: Floats) -> Floats:
    return np.sqrt((residuals**2).mean(axis=0) + _LEAST_WITHIN)


def _shrunk(rows: Floats, freedom: int) -> Floats:
    """Their covariance, shrunk toward its diagonal, so that it has an inverse even with more features than rows."""
    covariance = rows.T @ rows / len(rows)
    share = rows.shape[1] / (rows.shape[1] + freedom)
    return np.asarray((1 - share) * covariance + share * np.diag(np.diag(covariance)))
