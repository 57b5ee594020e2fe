"""The posterior of the coefficients, and from it each case's Bayes factor: BF = (E[ζ] / E[1 − ζ]) / r.

A case takes the closed form if that is accurate enough, and otherwise as many draws as it needs. Which it gets
depends on that case and the training trials alone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, takewhile
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.engines.approximation import ClosedForm
from bayesfuse.engines.importance import FIRST_STAGE, ImportanceSampler, Proposal
from bayesfuse.engines.learning import Solution, solve
from bayesfuse.engines.table import Table
from bayesfuse.engines.tails import Tails
from bayesfuse.engines.weighted import Draws, SigmoidMean, refine, running_totals
from bayesfuse.logs import LN10
from bayesfuse.numerics.gaussian import log_mean_sigmoid
from bayesfuse.numerics.likelihood import Rows
from bayesfuse.numerics.threads import map_threads, one_blas_thread, slices
from bayesfuse.progress import progress
from bayesfuse.spec.basis import Basis
from bayesfuse.spec.blocks import learnt_sds_in_words
from bayesfuse.spec.bound import unbounded_log_odds, within_bound
from bayesfuse.spec.observations import can_merge
from bayesfuse.spec.regression import Form, Regression
from bayesfuse.spec.strata import Placement

STATED = 3.0  # A value's stated error is this many standard errors.
REQUIRED = 4.0  # A case takes more draws until this many standard errors fit within the promise.
_CLOSED_FORM_SHARE = 0.5  # The closed form serves if its error is within this share of the promised one.
_FEW_DRAWS = 50  # A mean that rests on fewer effective draws may have missed a tail.
_NORMAL_FOR_QUANTILES = 0.01  # Below this non-normality, quantiles are those of the Gaussian.
_QUANTILE_DRAWS = 4000  # So many effective draws fix a 5% point to about 0.035 posterior sds.
_LEAST_DRAWS = 2**12
_MOST_DRAWS = 2**17
_MOST_NUMBERS = 2**24  # draws × coefficients, all of which a model file holds
_LEAST_EFFECTIVE = 1000  # With fewer effective draws than this, PyMC takes over.
_QUICK_EFFECTIVE = 400  # the same for a quick fit
_LINE_REQUIRED = 5.0  # as REQUIRED, for the paper's line
_HARDEST = 0.99  # There are enough draws to value this share of cases that are like the training trials.


class Promise(NamedTuple):
    """The numerical error that a value should not exceed: so much in log10, or this share of the value."""

    log10: float = 0.05
    share: float = 0.03

    def of(self, llr: Floats) -> Floats:
        return np.maximum(self.log10 * LN10, self.share * np.abs(llr))


@dataclass(frozen=True, eq=False)
class RegressionPosterior:
    """The `Posterior` of the coefficients of a basis.

    `stages` are weighted draws. Those of a Markov chain or an older file have no closed form beside them.
    `prior_sds` are those of the coefficients, which files before format 4 lack.
    """

    form: Form
    basis: Basis
    stages: Iterable[Draws]
    closed_form: ClosedForm | None = None
    tails: Tails | None = None
    promise: Promise = field(default_factory=Promise)
    prior_sds: Floats | None = None
    _tables: dict[bytes, Table] = field(default_factory=dict, init=False)

    def llr(self, scores: Floats, placement: Placement, log_case_odds: Floats) -> Floats:
        value = partial(self._value, offsets=unbounded_log_odds(log_case_odds, self.form.rates))
        if self.basis.is_straight or not can_merge(self.form):
            return value(scores, placement)
        if (key := log_case_odds.tobytes()) not in self._tables:
            self._tables[key] = Table(self.form)
        return self._tables[key].look_up(scores, placement.cells, value)

    def ratio_quantiles(self, scores: Floats, placement: Placement, probabilities: Sequence[float]) -> Floats:
        found = np.empty((len(scores), len(probabilities)))
        for cases in self.basis.pieces(placement.cells):
            found[cases] = self._quantiles(self.basis.rows(scores, placement, cases), probabilities)
        return found

    def coefficient_quantiles(self, matrix: Floats, probabilities: Sequence[float]) -> Floats:
        """(entries, probabilities): quantiles of each entry of matrix @ β, the intercept and the weights."""
        return self._quantiles(Rows.whole((matrix @ self.basis.to_beta).T), probabilities)

    @property
    def learnt_sds(self) -> str:
        return "" if self.prior_sds is None else learnt_sds_in_words(self.form, self.basis, self.prior_sds)

    def promised_error(self, llr: Floats) -> Floats:
        return self.promise.of(llr)

    def drawn(self) -> "RegressionPosterior | None":
        """The paper's line makes draws for each strong case, so it has none to store."""
        if not self.form.bounded:
            return None
        with one_blas_thread():
            return replace(self, stages=tuple(self.stages))

    def _value(self, scores: Floats, placement: Placement, offsets: Floats) -> Floats:
        found = np.full((2, len(scores)), np.inf)
        parts = self.basis.pieces(placement.cells)

        def rows_of(cases: Ints | slice) -> tuple[Rows, Floats]:
            rows = self.basis.rows(scores, placement, cases)
            cell = placement.cells[cases][0]
            return replace(rows, offsets=rows.offsets + offsets[cell]), self.form.rates[cell]

        def from_closed_form(cases: Ints | slice) -> None:
            assert self.closed_form is not None
            rows, rates = rows_of(cases)
            log_odds, error = self.closed_form.log_odds(rows)
            found[:, cases] = within_bound(log_odds - rows.offsets, error, rates)

        with one_blas_thread(), progress("Valuing cases", len(scores)) as advance:
            pending = np.arange(len(scores))
            if not self._takes_every_draw:
                map_threads(from_closed_form, parts, 20 * len(scores) * self.basis.size)
                pending = np.flatnonzero(~(found[1] < _CLOSED_FORM_SHARE * self.promise.of(found[0])))
                advance(len(scores) - len(pending))
            for part in self.basis.pieces(placement.cells[pending]):
                cases = pending[part]
                found[:, cases] = self._from_draws(*rows_of(cases), found[0, cases])
                advance(len(cases))
        return found

    @property
    def _takes_every_draw(self) -> bool:
        """One curve's values all come from the same draws, so that they are as smooth in the score as the model."""
        one_curve = len(self.basis.splines) == 1 and not (self.basis.is_straight or self.basis.varying.size)
        return one_curve or self.closed_form is None

    def _from_draws(self, rows: Rows, rates: Floats, guesses: Floats) -> tuple[Floats, Floats]:
        """`guesses` are the closed form's values."""
        centre = self.closed_form.gaussian.mean if self.closed_form else next(iter(self.stages)).centre
        signs = np.where(rows.margins(centre) > 0, -1.0, 1.0)

        def llr_of(cases: Ints | slice, log_odds: Floats, error: Floats) -> tuple[Floats, Floats]:
            return within_bound(signs[cases] * log_odds - rows.offsets[cases], STATED * error, rates)

        def go_on(cases: Ints, found: SigmoidMean) -> Bools:
            value, error = llr_of(cases, found.log_odds, found.error)
            # Draws that have missed a tail show no error. The Gaussian has that tail, so the two would then differ.
            doubt = np.where(found.effective < _FEW_DRAWS, np.abs(value - guesses[cases]), 0)
            return (error * REQUIRED / STATED + doubt > self.promise.of(value)) | self._takes_every_draw

        if self.tails is not None:
            return llr_of(slice(None), *self.tails.log_odds(rows.scaled(signs)))
        found = refine(self.stages, rows.scaled(signs), go_on)
        log_odds, error = found[:2] if self.form.bounded else modest(found)
        if self.closed_form:
            error = error + self.closed_form.folding_error(log_odds) / STATED
        return llr_of(slice(None), log_odds, error)

    def _quantiles(self, rows: Rows, probabilities: Sequence[float]) -> Floats:
        if self.closed_form and self.closed_form.non_normality < _NORMAL_FOR_QUANTILES:
            gaussian = self.closed_form.gaussian
            normal = [NormalDist().inv_cdf(each) for each in probabilities]
            sds = np.sqrt(rows.variances(gaussian.covariance))
            return rows.margins(gaussian.mean)[:, None] + np.outer(sds, normal)
        with one_blas_thread():
            source = self.tails.band(0) if self.tails else self.stages
            short = takewhile(lambda sums: sums.summary()[2] < _QUANTILE_DRAWS, running_totals(source))
            stages = list(islice(source, len(list(short)) + 1))
            logs = np.concatenate([draws.log_weights.ravel() for draws in stages])
            quantiles = partial(np.quantile, q=probabilities, axis=1, weights=np.exp(logs - logs.max()))
            some = map(rows.take, slices(len(rows), 256))
            parts = (np.hstack([draws.margins(own).reshape(len(own), -1) for draws in stages]) for own in some)
            return np.vstack([quantiles(margins, method="inverted_cdf").T for margins in parts])


def modest(found: SigmoidMean) -> tuple[Floats, Floats]:
    """Log odds and their standard errors, for an unbounded ratio whose draws cannot be placed in a tail.

    Draws that miss a tail overstate. Where a mean rests on a few, one more at each far end stands for what they
    may have missed, and the error takes in the difference.
    """
    mean = 1 / (1 + np.exp(-found.log_odds.clip(-700)))
    padded = np.log((found.draws * mean + 1) / (found.draws * (1 - mean) + 1))
    log_odds = np.where(found.effective < _FEW_DRAWS, padded, found.log_odds)
    return log_odds, found.error + np.abs(log_odds - found.log_odds) / STATED


def fit_posterior(regression: Regression, *, quick: bool = False) -> RegressionPosterior | None:
    """None if the importance weights are too uneven for any affordable number of draws, and a chain must serve.

    `quick` takes few draws, which is enough where the values are only averaged.
    """
    form = regression.form
    seed = regression.spec.random_state
    with one_blas_thread():
        solution = solve(regression, quick=quick)
        near = solution.near
        closed_form = ClosedForm.of(solution.near)
        proposal = Proposal.where_informed(near.gaussian, near.penalty, seed)
        most = min(_MOST_DRAWS, _MOST_NUMBERS // solution.basis.size)
        sampler = ImportanceSampler(near.compressed, near.penalty, proposal, most)
        for sums in running_totals(sampler):
            if (effective := float(sums.summary()[2])) >= (_QUICK_EFFECTIVE if quick else _LEAST_EFFECTIVE):
                break
        else:
            return None
    wanted = FIRST_STAGE if quick else max(_effective_draws_needed(solution) * sums.draws / effective, _LEAST_DRAWS)
    stages = replace(sampler, most=np.clip(wanted, sums.draws, most))
    return RegressionPosterior(form, solution.basis, stages, closed_form, prior_sds=near.penalty.scales)


def fit_line(regression: Regression, *, quick: bool = False) -> RegressionPosterior:
    """The paper's model. It promises more digits than the others, and makes draws only for cases that need them.

    With several systems those digits take ten times the draws, so a `quick` fit promises only what the others do.
    """
    solution = solve(regression, quick=quick)
    of_several = Promise() if quick else Promise(0.02, 0.01)
    promise = Promise(0.005, 0) if len(regression.form.systems) == 1 else of_several
    tails = Tails(solution, lambda llr: promise.of(llr) / _LINE_REQUIRED)
    return RegressionPosterior(regression.form, solution.basis, (), ClosedForm.of(solution.near), tails, promise)


def _effective_draws_needed(solution: Solution) -> float:
    """How many effective draws let nearly all cases meet the promise.

    The training trials stand in for the cases. A trial's cavity is the posterior of its log ratio without that trial,
    and so is what a new case like it would have.
    """
    near = solution.near
    rates = solution.regression.form.rates.min(axis=0)
    # A row's entry in the intercept's column is its sign, which is 0 in a made-up row.
    signs, offsets = near.compressed.by_row(lambda rows: (rows.matrix[0], rows.offsets))
    means, variances = near.sites.cavities(*near.compressed.marginals(near.gaussian))
    ratios = signs * (means - offsets)
    log_mean, slope, _ = log_mean_sigmoid(-np.abs(ratios), variances)
    # sigmoid² is sigmoid less its derivative, which gives the variance of the terms that draws would average.
    mean = np.exp(log_mean)
    floor = np.where(ratios > 0, rates[1], rates[0])
    relative = (mean * (1 - slope) - mean**2) / (mean + floor) ** 2
    needs = np.abs(signs) * relative * (REQUIRED / Promise().of(np.log(mean + floor))) ** 2
    # Cases of several systems can lie where no trial does, so the limit is raised for them. That costs no time,
    # since a case takes only the draws that it needs.
    return float(np.quantile(np.append(needs, 0), _HARDEST)) * min(len(solution.basis.splines), 3)
