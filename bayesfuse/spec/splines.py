"""The columns through which one system's score enters the log ratio. Each class counts half throughout.

They are linear splines of the tempered score: a typical curve, which rises with the score, and its bends.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.trials.record import Trials

LEVELS = (0, 0.03, 0.2, 0.5, 0.8, 0.97, 1)  # each class's quantiles at these are the knots
BENDS = 6
_LEAST_MASS = 0.02  # added to each segment's share of the trials, so that a gap between the classes can rise
_MOST_STRETCH = 2.5  # in natural logs, so that one wild score cannot flatten the rest of the curve
_STRETCH_POWER = 0.75  # 1 would make the typical curve the tempered score itself, and 0 the score's rank
_BEND_DECAY = 3.0  # how fast the correlation of two segments' slopes falls with the mass between them
_STRETCH_VARIANCE = 0.45  # of the bend that changes the power of the stretch
_MOST_ATOMS = 3
_ATOM_TIES = 8  # An atom has this many times the trials of the system's usual value.
_PEAK = 4  # A failure value has over this many times the trials of a value next to it.
_FINE_TRIALS = 300  # of each class, from which a single system has fine bends
_FINE_KNOTS = 1.5  # Each class gives this many fine knots, times the cube root of the smaller class's count.
_FARTHEST = 1e150  # A score is held within this many widths of a centre, so that its square is finite.
_ENOUGH_SCORES = 20_000  # So many of a class's scores are enough to measure the segments' masses and the curve's sd.


@dataclass(frozen=True, eq=False)
class Spline:
    """`centres` and `widths` are those of `temper`. The `knots` and the `middle` are on the tempered scale.

    `rises` is (columns, segments): how much the typical curve, and then each bend, rises from one knot to the next.
    Each of those is 0 at the middle and flat beyond the knots. `tilts` say how much of the typical curve each bend
    holds, which counts toward the system's weight. The `atoms` and the `failure_values` are scores that have a
    coefficient of their own, and each of the `fine_knots`, which are tempered too, has a hat function.
    A straight line has no knots: its one column is the standardised score.
    """

    centres: Floats
    widths: Floats
    knots: Floats = field(default_factory=lambda: np.empty(0))
    rises: Floats = field(default_factory=lambda: np.ones((1, 0)))
    middle: float = 0.0
    atoms: Floats = field(default_factory=lambda: np.empty(0))
    tilts: Floats = field(default_factory=lambda: np.empty(0))
    failure_values: Floats = field(default_factory=lambda: np.empty(0))
    fine_knots: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def line(cls, centre: float, scale: float) -> Self:
        return cls(np.array([centre]), np.array([scale]))

    @classmethod
    def fitted_to(cls, trials: Trials, system: int) -> Self:
        """The spline of the system at this place, whose training scores must be finite and must vary."""
        classes = trials.sorted_classes(system)
        bare = cls(*_centres_and_widths(classes))
        values, ties = _distinct(classes)
        if len(values) <= 2 * len(LEVELS):
            ends = np.array([values, values])
        else:
            ends = np.hstack([_at_levels(side, LEVELS) for side in classes])
        curve = bare._through(np.unique(bare.temper(ends).mean(axis=0)), classes)
        if trials.copies is not None:  # A value that was copied is no atom.
            classes = trials.without_copies().sorted_classes(system)
            values, ties = _distinct(classes)
        atoms, failure_values = _tied_values(values, ties, classes)
        return replace(curve, atoms=atoms, failure_values=failure_values)

    def _through(self, knots: Floats, classes: list[Floats]) -> Self:
        """With these knots, and the typical curve and the bends that suit the two classes' sorted scores."""
        tempered = [self.temper(evenly_spaced(side)) for side in classes]
        below = [(side.searchsorted(knots) + side.searchsorted(knots, "right")) / len(side) for side in tempered]
        rank = np.mean(below, axis=0) / 2
        mass = np.diff(rank) + _LEAST_MASS
        # A segment's stretch is how much longer it is than its share of the trials would make it.
        stretch = np.log(np.diff(knots)) - np.log(mass)
        stretch = np.clip(stretch - np.median(stretch), -_MOST_STRETCH, _MOST_STRETCH)
        rises = mass * np.exp(_STRETCH_POWER * stretch)
        # The typical curve is scaled to have sd 1.
        heights = [np.interp(side, knots, np.append(0, rises.cumsum())) for side in tempered]
        rises /= np.sqrt(np.mean([side.var() for side in heights]) + np.var([side.mean() for side in heights]))
        rises = np.vstack([rises, rises * _bends(mass, stretch)])
        middle = float(np.interp(0.5, rank, knots))
        return replace(self, knots=knots, rises=rises, tilts=_tilts(rises, mass), middle=middle)

    @property
    def is_straight(self) -> bool:
        return not self.knots.size

    @property
    def middle_score(self) -> float:
        return float(self.untemper(np.array(self.middle)))

    @cached_property
    def tied_values(self) -> Floats:
        """The scores that need not lie on the curve."""
        return np.union1d(self.atoms, self.failure_values)

    def without_bends(self) -> Self:
        """The typical curve alone."""
        return type(self)(self.centres, self.widths, self.knots, self.rises[:1], self.middle)

    def with_fine_knots(self, classes: list[Floats], counts: Floats) -> Self:
        """At each class's quantiles, if the classes' effective `counts` are large enough. More trials get more."""
        if (fewer := round(counts.min())) < _FINE_TRIALS:
            return self
        count = int(_FINE_KNOTS * fewer ** (1 / 3))
        levels = (np.arange(count) + 0.5) / count
        ends = np.hstack([_at_levels(side, levels) for side in classes])
        return replace(self, fine_knots=np.unique(self.temper(ends).mean(axis=0)))

    def between(self, low: float, high: float) -> Self:
        """A straight line as one segment, from one score to the other."""
        return replace(self, knots=self.temper(np.array([low, high])))

    def untilted(self) -> Self:
        """With bends that cannot stand in for the weight, and so cannot get round its prior."""
        rises = self.rises - np.outer(np.append(0, self.tilts), self.rises[0])
        return replace(self, rises=rises, tilts=np.zeros_like(self.tilts))

    def temper(self, scores: Floats) -> Floats:
        return np.asarray(temper(scores, self.centres, self.widths))

    def untemper(self, tempered: Floats) -> Floats:
        """The scores that have these tempered values. The narrower arcsinh, which holds more digits, is solved for."""
        if len(self.centres) == 1:
            return np.asarray(self.centres[0] + self.widths[0] * tempered)
        order = np.argsort(self.widths)
        centre, other = self.centres[order]
        first, second = np.log(self.widths[order])
        rising = np.logaddexp(first, second + tempered)
        falling = np.logaddexp(first, second - tempered)
        angle = np.arcsinh((other - centre) * np.exp(-(rising + falling) / 2)) + (rising - falling) / 2
        return np.asarray(centre + self.widths.min() * np.sinh(angle))

    def typical(self, scores: Floats) -> Floats:
        """The typical curve, up to a constant."""
        return np.asarray(np.interp(self.temper(scores), self.knots, np.append(0, self.rises[0].cumsum())))


def temper(scores: Any, centres: Floats, widths: Floats, xp: Any = np) -> Any:
    """A scale that is linear within each class and logarithmic far from it, so that no long tail can hide the rest.

    It is a sum of arcsinh functions, one centred on each class. With one centre it only standardises the scores.
    `xp` is NumPy, or PyTensor for the PyMC graph.
    """
    with np.errstate(over="ignore"):
        first, *others = ((scores - centre) / width for centre, width in zip(centres, widths, strict=True))
    return _arcsinh(first, xp) + _arcsinh(others[0], xp) if others else first


def _centres_and_widths(classes: list[Floats]) -> tuple[Floats, Floats]:
    """For `temper`: each sorted class's median, and three times the width of its middle 60%, or else of its range."""
    span = max(side[-1] for side in classes) - min(side[0] for side in classes)
    low, centres, high = np.transpose([_at_levels(side, (0.2, 0.5, 0.8)).mean(axis=0) for side in classes])
    widths = [inner or side[-1] - side[0] or span for inner, side in zip(high - low, classes, strict=True)]
    return centres, 3 * np.array(widths)


def _arcsinh(x: Any, xp: Any) -> Any:
    """Written out, which takes half the time of NumPy's own."""
    size = xp.clip(abs(x), 0.0, _FARTHEST)
    size += xp.sqrt(size * size + 1)
    return xp.sign(x) * xp.log(size)


def _at_levels(ordered: Floats, levels: tuple[float, ...] | Floats) -> Floats:
    """(2, levels): the scores whose mean is each quantile, as in NumPy's method "averaged_inverted_cdf".

    Negating the scores or repeating every trial leaves those quantiles the same. The places are rounded first,
    since 0.03 × 100 and 100 − 0.97 × 100 differ in floating point.
    """
    places = np.round(np.multiply(levels, len(ordered)), 6)
    return ordered.take(np.array([np.ceil(places) - 1, np.floor(places)], dtype=int), mode="clip")


def _distinct(classes: list[Floats]) -> tuple[Floats, Any]:
    """The distinct scores of the sorted classes, and how many trials have each."""
    merged = np.sort(np.concatenate(classes), stable=True)  # A stable sort only has to merge the two runs.
    starts = np.flatnonzero(np.append(True, merged[1:] != merged[:-1]))
    return merged[starts], np.diff(starts, append=len(merged))


def _tied_values(values: Floats, ties: Ints, classes: list[Floats]) -> tuple[Floats, Floats]:
    """The atoms and the failure values among the distinct `values`, which so many trials share: the commonest first.

    Both classes have a failure value. It is tied as an atom is, or is an end of a score that has few other ties.
    """
    if ties.max() == 1:
        return values[:0], values[:0]

    def commonest(places: Ints) -> Floats:
        return values[places[np.argsort(-ties[places], stable=True)[:_MOST_ATOMS]]]

    usual = np.median(ties)
    much_tied = np.flatnonzero(ties >= _ATOM_TIES * usual)
    # The commonest levels of a count are much tied too, but hardly more than those on either side of them.
    padded = np.pad(ties, 1)
    suspects = much_tied[ties[much_tied] > _PEAK * np.minimum(padded[much_tied], padded[much_tied + 2])]
    # Counts are relative, so that repeating every trial changes nothing.
    if usual == np.gcd.reduce(ties):
        suspects = np.union1d(suspects, [0, len(values) - 1])
    in_each = [side.take(side.searchsorted(values[suspects]), mode="clip") == values[suspects] for side in classes]
    return commonest(much_tied), commonest(suspects[np.all(in_each, axis=0)])


def evenly_spaced(ordered: Floats) -> Floats:
    """Enough of a class's sorted scores to measure its spread."""
    step = -(-len(ordered) // _ENOUGH_SCORES)
    return ordered[step // 2 :: step]


def _bends(mass: Floats, stretch: Floats) -> Floats:
    """(bends, segments): the broadest principal components of a Gaussian process on the segments' relative slopes."""
    place = (mass.cumsum() - mass / 2) / mass.sum()
    covariance = np.exp(-_BEND_DECAY * np.abs(place[:, None] - place)) + _STRETCH_VARIANCE * np.outer(stretch, stretch)
    variances, axes = np.linalg.eigh(covariance)
    # An eigenvector's sign is arbitrary. Fixing it keeps the same seed giving the same draws on every machine.
    return np.asarray((axes * np.copysign(np.sqrt(variances), axes[0])).T[::-1][:BENDS])


def _tilts(rises: Floats, mass: Floats) -> Floats:
    """The slope of each bend's regression on the typical curve. Each segment's trials are taken to lie at its ends."""
    heights = np.hstack([np.zeros((len(rises), 1)), rises.cumsum(axis=1)])
    shares = np.convolve(mass, [0.5, 0.5]) / mass.sum()
    covariances = heights @ (shares * (heights[0] - heights[0] @ shares))
    return np.asarray(covariances[1:] / covariances[0])
