"""Weighted draws that stand for a posterior, and the mean of a sigmoid over them, with its Monte Carlo error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self, cast

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints, Reals
from bayesfuse.numerics.likelihood import Rows, on_each_side
from bayesfuse.numerics.threads import map_threads, slices

# Draws come in independent batches, whose spread gives the standard error. Sixteen give that to about a fifth.
BATCHES = 16
_TERMS_AT_ONCE = 2**16  # So many cases × draws fit in the processor's cache.
_LEAST_CASES = 32
_FAINT = -30  # A sum whose log is below this may have lost terms, or their squares, to underflow.


class Sums(NamedTuple):
    """The logs of some terms' sums: in each of the (…, BATCHES) `batches`, and of their `squares` over all `draws`."""

    batches: Floats
    squares: Floats
    draws: int

    @classmethod
    def of(cls, terms: Reals, log_factor: Floats | float = 0.0) -> Self:
        """Sum (…, sides, draws) terms, each multiplied by a factor. The terms are overwritten."""
        *rows, sides, draws = terms.shape
        shift = np.asarray(log_factor)
        batches = terms.reshape(*rows, sides, BATCHES, -1).sum(axis=-1).sum(axis=-2, dtype=float)
        squares = np.square(terms, out=terms).sum(axis=-1).sum(axis=-1, dtype=float)
        with np.errstate(divide="ignore"):
            return cls(np.log(batches) + shift[..., None], np.log(squares) + 2 * shift, sides * draws)

    @classmethod
    def of_logs(cls, logs: Floats) -> Self:
        """From the logs of terms, which may be far below the least float."""
        top = logs.max(axis=(-2, -1))
        return cls.of(np.exp(logs - top[..., None, None]), top)

    def plus(self, other: "Sums") -> "Sums":
        batches = np.logaddexp(self.batches, other.batches)
        squares = np.logaddexp(self.squares, other.squares)
        return Sums(batches, squares, self.draws + other.draws)

    def summary(self) -> tuple[Floats, Floats, Floats]:
        """The log of the terms' mean, each batch's mean as a ratio to that, and the effective number of terms."""
        top = self.batches.max(axis=-1, keepdims=True)
        sums = np.exp(self.batches - top)
        log_total = np.log(total := sums.sum(axis=-1)) + top[..., 0]
        return log_total - np.log(self.draws), BATCHES * sums / total[..., None], np.exp(2 * log_total - self.squares)


@dataclass(frozen=True, eq=False)
class Draws:
    """The coefficients `centre` + `deviations`, which are (draws, size), batch after batch.

    A draw's importance weight is the unnormalised posterior density over that of the proposal. `log_weights` is
    (sides, draws). A second side stands for the antithetic draws, `centre` − `deviations`, which cost half as much.
    """

    centre: Floats
    deviations: Floats
    log_weights: Floats

    @classmethod
    def of_chains(cls, thetas: Floats) -> Self:
        """From a Markov chain's draws, in order. Long runs of them serve as batches (the method of batch means)."""
        centre = thetas.mean(axis=0)
        return cls(centre, (thetas - centre).astype(np.float32), np.zeros((1, len(thetas))))

    @cached_property
    def total(self) -> Sums:
        """Of the weights alone."""
        return Sums.of_logs(self.log_weights)

    def margins(self, rows: Rows) -> Floats:
        """(rows, sides, draws)."""
        changes = rows.matrix.T @ self.deviations[:, rows.square[1]].T
        return on_each_side(rows.margins(self.centre)[:, None], changes, len(self.log_weights))

    def sigmoid_sums(self, rows: Rows) -> Sums:
        """Of weight × sigmoid(margin) for each row.

        Margins are taken in double precision, so that the rounding of BLAS, which depends on the other rows, is lost
        when they are cut to single, whose exponential is four times as quick.
        """
        deviations = self.deviations[:, rows.square[1]].astype(float, copy=False)
        means = rows.margins(self.centre)
        weights = np.exp(self.log_weights - (top := self.log_weights.max())).astype(np.float32)

        def of_some(some: slice) -> Sums:
            changes = (rows.matrix[:, some].T @ deviations.T).astype(np.float32)
            margins = on_each_side(means[some, None].astype(np.float32), changes, len(weights))
            with np.errstate(over="ignore"):
                terms = np.exp(-margins)
            terms += 1
            sums = Sums.of(np.divide(weights, terms, out=terms), top)
            if (faint := sums.batches.max(axis=1) - top < _FAINT).any():
                logs = self.log_weights - np.logaddexp(0, -margins[faint])
                sums.batches[faint], sums.squares[faint], _ = Sums.of_logs(logs)
            return sums

        cases = slices(len(rows), max(_TERMS_AT_ONCE // weights.size, _LEAST_CASES))
        batches, squares, _ = zip(*map_threads(of_some, cases, 10 * len(rows) * weights.size), strict=True)
        return Sums(np.concatenate(batches), np.concatenate(squares), weights.size)


def running_totals(stages: Iterable[Draws]) -> Iterator[Sums]:
    """The weights' sums after each stage."""
    return accumulate((draws.total for draws in stages), Sums.plus)


def by_batch(sets: Sequence[Floats]) -> Floats:
    """Join sets of draws along their first axis, keeping each batch's together."""
    batches = [each.reshape(BATCHES, len(each) // BATCHES, *each.shape[1:]) for each in sets]
    return np.concatenate(batches, axis=1).reshape(-1, *sets[0].shape[1:])


class SigmoidMean(NamedTuple):
    """For some rows: ln(m / (1 − m)), where m is the posterior mean of the sigmoid of the margin.

    With it come its standard `error`, and the `effective` number of the `draws` that carry the mean.
    """

    log_odds: Floats
    error: Floats
    effective: Floats
    draws: int

    @classmethod
    def of(cls, terms: Sums, weights: Sums) -> Self:
        """The weights are those of the same draws, or for draws placed in a tail those of the posterior's own."""
        log_mean, ratios, effective = terms.summary()
        log_total, shared, _ = weights.summary()
        log_mean = log_mean - log_total
        error = standard_error(ratios - shared)
        rest = -np.expm1(np.minimum(log_mean, -1e-9))
        return cls(log_mean - np.log(rest), error / rest, effective, terms.draws)


def standard_error(ratios: Floats) -> Floats:
    """Of the mean over batches, which lie along the last axis."""
    return np.asarray(ratios.std(axis=-1, ddof=1) / np.sqrt(BATCHES))


def refine(
    stages: Iterable[Draws], rows: Rows, go_on: Callable[[Ints, SigmoidMean], Bools], total: Sums | None = None
) -> SigmoidMean:
    """Add stage after stage of draws, each for the rows that `go_on` picks from those of the last.

    The rows should be signed so that their mean is the smaller one: one minus a mean near 1 would have no digits left.
    """
    found = np.empty((3, len(rows)))
    pending = np.arange(len(rows))
    terms = weights = cast(Sums | None, None)
    for draws in stages:
        new = draws.sigmoid_sums(rows.take(pending))
        terms, weights = (terms.plus(new), weights.plus(draws.total)) if terms and weights else (new, draws.total)
        estimate = SigmoidMean.of(terms, total or weights)
        found[:, pending] = estimate[:3]
        if not (more := go_on(pending, estimate)).any():
            break
        pending = pending[more]
        terms = Sums(terms.batches[more], terms.squares[more], terms.draws)
    return SigmoidMean(found[0], found[1], found[2], estimate.draws)
