"""The two-level Normal model (Lindley 1977), which speaker recognition knows as PLDA."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtri

from bayesfuse.arrays import Floats, Ints
from bayesfuse.measurements.items import Freedom

_LEAST_WITHIN = 1e-6  # of a feature's variance. Rounded features may never differ within a training source.
_LEAST_BETWEEN = 1e-3  # of the variance within a source
_WILD = 1e-8  # A row is wild if Normal data would lie so far out with no more than this chance.
_TEMPERING_ROUNDS = 4
_LEAST_SPAN = 1e-10  # Along a direction with less than this share of the greatest variance, items differ by rounding.


class TwoLevel(NamedTuple):
    """Along each axis, sources vary about the `centre` with the variance `between`.

    An item that was measured n times varies about its source with the variance `steady` + `noise` / n.

    With more features than training items, the `axes` span only those items. What they leave of each feature is then
    an axis too, so that the work grows only in step with the features. `rest` and `back` give those further axes.
    They overlap, so each counts as its share of a dimension in `shares`.
    """

    centre: Floats
    axes: Floats
    between: Floats
    steady: Floats
    noise: Floats
    shares: Floats
    rest: Floats | None = None
    back: Floats | None = None

    @classmethod
    def learnt_from(
        cls, means: Floats, counts: Ints, sources: Ints, repeats: Floats | None, freedom: Freedom
    ) -> "TwoLevel":
        """From items' `means`, of about unit variance, with each source's items together.

        `repeats` are measurements' unbiased deviations from their items' means, in units of the features' sds within a
        source. Where no item has repeats, they are taken to vary as the items of a source do.
        """
        residuals, centres, sizes = within_sources(means, sources)
        centre = centres.mean(axis=0)
        residuals = tempered(residuals)
        sds = within_sds(residuals)
        within = _Covariance.shrunk(residuals / sds, freedom.within).with_unit_diagonal()
        across = _Covariance.shrunk((centres - centre) / sds, freedom.between)
        span = _span((means - centre) / sds) if len(sds) > len(means) else None
        spread, axes = eigh(across.projected(span), metric := within.projected(span))
        ones = np.ones_like(spread)
        model = cls(centre, (axes if span is None else span @ axes) / sds[:, None], ones, ones, ones, ones)
        if span is not None:
            rest_sds = np.sqrt(within.diagonal)
            spread = np.append(spread, across.diagonal / within.diagonal)
            model = model._replace(
                shares=np.append(ones, 1 - (span**2).sum(axis=1)).clip(_LEAST_SPAN),
                rest=1 / (sds * rest_sds),
                back=axes.T @ metric @ span.T / rest_sds,
            )
        # The training items have the variance 1 along each axis, of which their repeats' noise is a part.
        typical = np.mean(1 / counts[(sizes > 1).repeat(sizes)])
        noise = np.ones_like(spread)
        if repeats is not None:
            noise = np.minimum((model.place(centre + repeats * sds) ** 2).mean(axis=0) / model.shares, 1 / typical)
        between = np.maximum(spread - np.mean(1 / sizes), _LEAST_BETWEEN)
        return model._replace(between=between, steady=1 - noise * typical, noise=noise)

    def place(self, means: Floats) -> Floats:
        """The items' places along the axes."""
        centred = means - self.centre
        along = centred @ self.axes
        if self.rest is None or self.back is None:
            return along
        return np.hstack([along, centred * self.rest - along @ self.back])

    def variance(self, count: int) -> Floats:
        """Along each axis, of an item that was measured so many times."""
        return self.steady + self.noise / count

    def llr(self, first: Floats, second: Floats, first_variance: Floats, second_variance: Floats) -> Floats:
        """The natural-log likelihood ratio that items at these places have one source, against two."""
        first_total = self.between + first_variance
        second_total = self.between + second_variance
        determinant = first_total * second_total - self.between**2
        at_centre = (self.shares * np.log(first_total * second_total / determinant)).sum()
        squares = first**2 @ (1 / first_total - second_total / determinant)
        squares += second**2 @ (1 / second_total - first_total / determinant)
        return np.asarray((at_centre + squares) / 2 + (first * second) @ (self.between / determinant))

    def weights(self, variance: Floats | float) -> Floats:
        """How that ratio weighs a squared difference along each axis, between items of this variance."""
        return np.asarray(self.between / (variance * (2 * self.between + variance)))

    def rarity(self, places: Floats) -> Floats:
        """Each item's Mahalanobis distance from the centre of the population."""
        return np.sqrt(places**2 @ (1 / (1 + self.between)))


class _Covariance(NamedTuple):
    """That of some `rows`, as the sum of their products, plus a `diagonal`."""

    rows: Floats
    diagonal: Floats

    @classmethod
    def shrunk(cls, rows: Floats, freedom: int) -> "_Covariance":
        """Shrunk toward its diagonal, so that it has an inverse even with more features than rows."""
        share = rows.shape[1] / (rows.shape[1] + freedom)
        return cls(rows * np.sqrt((1 - share) / len(rows)), share * (rows**2).mean(axis=0))

    def with_unit_diagonal(self) -> "_Covariance":
        return self._replace(diagonal=1 - (self.rows**2).sum(axis=0))

    def projected(self, span: Floats | None) -> Floats:
        """As a matrix: along these orthonormal columns, or else along the features."""
        if span is None:
            return np.asarray(self.rows.T @ self.rows + np.diag(self.diagonal))
        factors = self.rows @ span, span * np.sqrt(self.diagonal)[:, None]
        return np.asarray(sum(each.T @ each for each in factors))


def within_sources(means: Floats, sources: Ints) -> tuple[Floats, Floats, Ints]:
    """The items' deviations from their sources' centres, scaled to be unbiased; the centres; the sources' sizes."""
    _, starts, sizes = np.unique(sources, return_index=True, return_counts=True)
    centres = np.add.reduceat(means, starts) / sizes[:, None]
    size = sizes.repeat(sizes)
    deviations = (means - centres.repeat(sizes, axis=0))[size > 1]
    return deviations * np.sqrt(size[size > 1] / (size[size > 1] - 1))[:, None], centres, sizes


def tempered(residuals: Floats) -> Floats:
    """With each wild row pulled in, so that one mistyped measurement cannot swell the variance within a source."""
    limit = chdtri(residuals.shape[1], _WILD)
    rows = residuals
    for _ in range(_TEMPERING_ROUNDS):
        distances = residuals**2 @ within_sds(rows) ** -2
        if distances.max() <= limit:
            break
        rows = residuals * np.sqrt(limit / np.maximum(distances, limit))[:, None]
    return rows


def within_sds(residuals: Floats) -> Floats:
    return np.sqrt((residuals**2).mean(axis=0) + _LEAST_WITHIN)


def _span(rows: Floats) -> Floats:
    """Orthonormal columns that span these few long rows. It is several times as quick as their singular values."""
    variances, vectors = np.linalg.eigh(rows @ rows.T)
    kept = variances > _LEAST_SPAN * variances[-1]
    return np.asarray(rows.T @ (vectors[:, kept] / np.sqrt(variances[kept])))
