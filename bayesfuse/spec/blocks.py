"""Which terms a model has, and the prior on each block of their coefficients.

A system's *size* is the root mean square of its weight in a first fit of the weights alone. The priors of its
other terms are in proportion to that, so a useless system gets no bends. A single system also has a prior that its
curve slopes the same way throughout.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.numerics.newton import Penalty
from bayesfuse.spec.basis import (
    ATOMS,
    BENDS,
    EFFECTS,
    FAILURE_VALUES,
    FINE_BENDS,
    INTERACTIONS,
    INTERCEPT,
    JOINT,
    WEIGHTS,
    Basis,
)
from bayesfuse.spec.priors import LearntNormal, Normal, Prior
from bayesfuse.spec.regression import Form
from bayesfuse.trials.limits import MAX_COEFFICIENTS

_INTERACTING = 5  # So many of the largest systems get interactions.
_VARYING_BENDS = 3  # So many of each system's broadest bends may differ between conditions.
_CHANCE = 4.0  # A system whose χ² is below this is left out of the joint direction.
_SHARPNESS = 8.0  # A made-up row's log odds, where its segment has the typical slope.


@dataclass(frozen=True, eq=False)
class Block:
    """Coefficients whose prior sds are one sd times their `scales`.

    That sd is learnt from the data, starting at `typical`, which counts for as much as `firmness` well-determined
    coefficients would. With infinite firmness it stays as it is. No coefficient's sd passes its `widest`.
    """

    columns: Ints
    scales: Floats | float
    typical: float
    firmness: float
    widest: Floats | float = np.inf


def weight_blocks(form: Form, basis: Basis) -> list[Block]:
    """The blocks of the intercept and the weights."""
    terms = basis.terms
    count = len(form.systems)
    scale = form.record_prior.scale
    if not form.learns_weights:
        return [Block(np.arange(count + 1), np.array(scale), 1.0, np.inf)]
    assert isinstance(scale, float)
    intercept = Block(terms[INTERCEPT], 1.0, scale, np.inf)
    if count == 1:
        return [intercept, Block(terms[WEIGHTS], 1.0, scale, 2)]
    return [
        intercept,
        Block(terms[WEIGHTS], 1.0, 0.8 * scale / count**0.5, 2),
        Block(terms[JOINT], 1.0, 1.2 * scale, 2),
    ]


def whole_basis(form: Form, joint: Floats, sizes: Floats, *, interactions: bool) -> Basis:
    """The basis with every term, for systems of these sizes."""
    basis = Basis(form.splines, joint, strata=form.strata)
    if interactions and not basis.is_straight:
        largest = np.sort(np.argsort(-sizes, stable=True)[:_INTERACTING])
        basis = replace(basis, pairs=np.array(list(combinations(largest, 2)), dtype=np.int64).reshape(-1, 2).T)
    if form.strata.factors.size:
        broad = basis.terms[BENDS][basis.bend_orders < _VARYING_BENDS]
        basis = replace(basis, varying=np.concatenate([basis.terms[INTERCEPT], basis.terms[WEIGHTS], broad]))
    if basis.size > MAX_COEFFICIENTS:
        raise InputError(
            f"{len(sizes)} systems under these conditions and quality measures take {basis.size:,} coefficients, "
            f"and the limit is {MAX_COEFFICIENTS:,}. Merge some categories, or use fewer systems."
        )
    return basis


def other_blocks(form: Form, basis: Basis, sizes: Floats) -> list[Block]:
    """The blocks of all terms but the intercept and the weights."""
    terms = basis.terms
    count = len(sizes)
    prior = form.prior
    # Bends and effects can mimic a weight, so a Normal prior that holds as given must limit them too.
    widest = np.full(count + 1, np.inf)
    if isinstance(prior, Normal) and not form.learns_weights:
        widest[:] = np.hypot(np.array(prior.mean), np.array(prior.sd))
        widest = np.abs(form.from_raw) @ widest if prior.raw else widest

    def of_systems(columns: Ints, owners: Ints, typical: float, firmness: float) -> Block:
        """Each column has one owner or two, whose geometric mean counts."""
        scales, limits = (np.exp(np.log(each[np.atleast_2d(owners)]).mean(axis=0)) for each in (sizes, widest[1:]))
        return Block(columns, scales, typical, firmness, limits)

    blocks = [
        of_systems(terms[BENDS], basis.bend_owners, 0.8, 4),
        of_systems(terms[ATOMS], basis.atoms.owners, 0.2, 0.5),
        of_systems(terms[FAILURE_VALUES], basis.failure_values.owners, 0.5, 2),
        Block(terms[FINE_BENDS], 1.0, 0.05, 0.5),
        of_systems(terms[INTERACTIONS], basis.pairs, 0.15, 1),
    ]
    for factor in np.unique(basis.strata.factors):
        shifts, slopes, bends = np.split(terms[EFFECTS][basis.strata.factors == factor], [1, count + 1], axis=1)
        blocks += [
            Block(shifts, 1.0, 0.5, 0.5, widest[0]),
            of_systems(slopes, np.arange(count), 0.2, 0.5),
            of_systems(bends, basis.bend_owners[basis.bend_orders < _VARYING_BENDS], 0.15, 0.5),
        ]
    return [block for block in blocks if block.columns.size]


def joint_direction(gap: Floats, covariance: Floats, counts: Floats) -> Floats:
    """Naive Bayes weights of the typical curves, less those that chance explains, scaled to give a sum of sd 1.

    `gap` is the difference between the classes' mean curves, and `counts` their effective numbers of trials.
    """
    weights = gap / np.maximum(1 - gap**2 / 4, 0.05)
    chi_square = gap * weights / (1 / counts).sum()
    # The best of d useless systems exceeds χ² by about 2 ln d.
    weights *= np.maximum(1 - (_CHANCE + 2 * np.log(len(gap))) / np.maximum(chi_square, 1e-9), 0)
    return weights / np.sqrt(np.maximum(weights @ covariance @ weights, 1e-18))


def penalty_of(form: Form, scales: Floats) -> Penalty:
    """The prior of all the coefficients, which have these scales. Only the intercept and weights may have a mean."""
    prior = form.record_prior
    count = len(form.systems) + 1
    means = np.zeros_like(scales)
    means[:count] = np.array(prior.mean)
    return Penalty(means, scales, form.to_raw if prior.raw else np.eye(count), prior.df)


def slope_rows(basis: Basis, weight: float) -> Floats:
    """(size, segments): for one system, made-up rows which say that each segment slopes the way of the whole.

    They are the virtual observations of Riihimäki and Vehtari (2010), "Gaussian processes with monotonicity
    information". `weight` is the system's size, with the sign of its direction.
    """
    rises = basis.splines[0].rises
    rows = np.zeros((basis.size, rises.shape[1]))
    rows[np.append(basis.terms[WEIGHTS], basis.terms[BENDS])] = _SHARPNESS / weight * rises / rises[0]
    return rows


def learnt_sds_in_words(form: Form, basis: Basis, sds: Floats) -> str:
    """Of each term whose prior the data chose, from all coefficients' prior `sds`. It is empty if there is none."""
    words = []
    for name, columns in (basis.terms if form.learns_weights else basis.other_terms).items():
        if columns.size:
            ends = dict.fromkeys(f"{float(f'{end:.2g}'):g}" for end in (sds[columns].min(), sds[columns].max()))
            words.append(f"{name.replace('_', ' ')} {' to '.join(ends)}")
    return ", ".join(words)


def prior_in_words(prior: Prior, learnt_sds: str) -> str:
    """With the result of `learnt_sds_in_words`."""
    if not learnt_sds:
        return str(prior)
    return (
        f"{prior} ({learnt_sds})"
        if isinstance(prior, LearntNormal)
        else f"{prior}; other terms' sds learnt ({learnt_sds})"
    )
