"""`Comparison` on unseen sources, beside lir, a calibrated cosine and release 0.3; and its time and memory."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayesfuse as bf
from bayesfuse.arrays import Floats, Ints
from bayesfuse.logs import LN10
from benchmarks import release
from benchmarks.measure import Measured, apart, print_header, print_row, timed

SETS = (
    "lfw_facenet",
    "orl_pixels",
    "gut_dietswap",
    "corncrake_formants",
    "owl_calls",
    "piglet_grunts",
    "glass_zadora",
    "vowels",
    "xtc_tablets",
)
SPLITS = 12
_SLOW_SETS = {"lfw_facenet": 4, "orl_pixels": 4, "nfi_glass_training": 4}  # They get only so many splits.
_MOST_FOR_LIR = 50  # features. Its two-level model inverts matrices for each pair.
MOST_PAIRS = (1500, 3000)  # of H1 and of H2
_SLOW_PEER_SPLITS = 3  # lir's two-level model values one pair at a time


class Table(NamedTuple):
    features: Floats
    sources: Ints

    def pairs(self, rng: np.random.Generator) -> Ints:
        """(2, n): random pairs of rows."""
        every = np.stack(np.triu_indices(len(self.sources), 1))
        same = np.equal(*self.sources[every])
        chosen = (
            rng.permutation(np.flatnonzero(rows))[:most] for rows, most in zip((same, ~same), MOST_PAIRS, strict=True)
        )
        return every[:, np.concatenate(list(chosen))]


class Split(NamedTuple):
    """Models learn from `train`, and value the `test_pairs`. lir's calibrators learn from the `train_pairs`."""

    train: Table
    train_pairs: Ints
    test: Table
    test_pairs: Ints
    repeats: tuple[Floats, Floats] | None = None  # of each item of the two sides, where the test rows are their means


def _halves(table: Table, seed: int) -> Split:
    rng, count = np.random.default_rng(seed), table.sources.max() + 1
    chosen = np.isin(table.sources, rng.permutation(count)[: count // 2])
    train, test = (Table(table.features[rows], table.sources[rows]) for rows in (chosen, ~chosen))
    return Split(train, train.pairs(rng), test, test.pairs(rng))


def _read(data: Path, name: str) -> Table:
    table = pd.read_csv(data / "measurements" / f"{name}.csv.gz").rename(columns={"Item": "source"})
    features = table.drop(columns=["source", "id", "Piece"], errors="ignore")
    return Table(features.to_numpy(dtype=float), pd.factorize(table["source"])[0])


def _duplo_against_triplo(data: Path, averaged: bool) -> Split:
    """Each window's measurements from one day against each window's from another: their means, or the first of each."""
    train, days = _read(data, "nfi_glass_training"), [_read(data, f"nfi_glass_{day}") for day in ("duplo", "triplo")]
    windows = [pd.DataFrame(day.features).groupby(day.sources).agg("mean" if averaged else "first") for day in days]
    count = len(windows[0])
    test = Table(np.vstack(windows), np.tile(np.arange(count), 2))
    pairs = np.indices((count, count)).reshape(2, -1) + np.array([[0], [count]])
    first, second = (day.features.reshape(count, -1, day.features.shape[1]) for day in days)
    return Split(train, train.pairs(np.random.default_rng(0)), test, pairs, (first, second) if averaged else None)


def _ours(splits: list[Split]) -> Measured[list[float]]:
    """The median time of a fit, and each split's Cllr."""
    warnings.simplefilter("ignore")
    found = []
    seconds = []
    bf.Comparison().fit(*_simulated(20, features=3))  # It loads the libraries.
    for split in splits:
        fit = timed(partial(bf.Comparison().fit, *split.train), 1, warm_up=False)
        first, second = split.repeats or split.test.features[split.test_pairs]
        found.append(_cllr(split, fit.result.log10_bf(first, second, all_pairs=split.repeats is not None)))
        seconds.append(fit.seconds)
    return Measured(float(np.median(seconds)), fit.megabytes, found)


def _cosine(split: Split) -> Floats:
    """Of the standardised features, under a logistic regression with classes of equal weight."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler, normalize

    scaler = StandardScaler().fit(split.train.features)
    parts = (split.train, split.train_pairs), (split.test, split.test_pairs)
    own, new = (np.vecdot(*normalize(scaler.transform(table.features))[pairs])[:, None] for table, pairs in parts)
    line = LogisticRegression(C=np.inf, class_weight="balanced").fit(
        own, np.equal(*split.train.sources[split.train_pairs])
    )
    return np.asarray(line.decision_function(new) / LN10)


def _lir(split: Split) -> Iterator[tuple[str, Floats]]:
    """Its two-level model as it stands; and that, or the Manhattan distance, under each of its three calibrators."""
    from lir import FeatureData, LLRData
    from lir.algorithms import bayeserror, isotonic_regression, kde, logistic_regression
    from lir.lrsystems.two_level import TwoLevelModelNormalKDE

    centre, scale = split.train.features.mean(axis=0), split.train.features.std(axis=0)
    parts = ((split.train, split.train_pairs), (split.test, split.test_pairs))
    sides = [((table.features - centre) / scale)[pairs] for table, pairs in parts]
    scores = {"Manhattan": [-np.abs(first - second).sum(axis=1) for first, second in sides]}
    with suppress(np.linalg.LinAlgError, ValueError):  # It has no answer where a covariance is singular.
        model = TwoLevelModelNormalKDE().fit_on_unpaired_instances(
            (split.train.features - centre) / scale, split.train.sources
        )
        rows = [(first[:, None], second[:, None]) for first, second in sides]
        if split.repeats is not None:
            places = split.test_pairs % len(split.repeats[0])
            rows[1] = ((split.repeats[0] - centre) / scale)[places[0]], ((split.repeats[1] - centre) / scale)[places[1]]
        found = [np.real(model.transform(first, second)).ravel() for first, second in rows]
        scores["two-level"] = [np.nan_to_num(each, posinf=1e6, neginf=-1e6) for each in found]
        yield "two-level, raw", scores["two-level"][1]
    labels = np.equal(*split.train.sources[split.train_pairs]).astype(int)
    for name, (own, new) in scores.items():
        calibrators = {
            "logistic": logistic_regression.LogitCalibrator(),
            "KDE": kde.KDECalibrator("silverman"),
            "isotonic": isotonic_regression.IsotonicCalibrator(1),
        }
        for kind, calibrator in calibrators.items():
            calibrator.fit(training := FeatureData(features=own, hypothesis=labels))
            elub = bayeserror.ELUBBounder().fit(LLRData(features=calibrator.apply(training).llrs, hypothesis=labels))
            yield f"{name}, {kind}", elub.apply(calibrator.apply(FeatureData(features=new))).llrs


def _cllr(split: Split, log10: Floats) -> float:
    return bf.metrics.cllr(np.equal(*split.test.sources[split.test_pairs]), log10 * LN10)


def _quality_row(name: str, splits: list[Split]) -> None:
    ours = apart(partial(_ours, splits))
    with release.source(release.COMMIT_OF_0_3) as folder:
        before = apart(partial(_ours, splits), folder)
    cosine = np.mean([_cllr(split, _cosine(split)) for split in splits])
    cllr = np.mean(ours.result)
    cells = [name, f"{cllr:.3g}", f"{cllr / np.mean(before.result):.3f}", f"{cosine:.3g}"]
    cells += [f"{ours.seconds:.2g} s, {ours.seconds / before.seconds:.2g}"]
    if splits[0].train.features.shape[1] <= _MOST_FOR_LIR:
        shared = splits[:_SLOW_PEER_SPLITS]
        theirs = pd.DataFrame([{recipe: _cllr(split, values) for recipe, values in _lir(split)} for split in shared])
        best = theirs.mean(skipna=False)
        cells += [f"{np.mean(ours.result[: len(shared)]):.3g}", f"{best.min():.3g} ({best.idxmin()})"]
    print_row(cells)


def guards(data: Path) -> None:
    warnings.simplefilter("ignore")
    print_header("data", "true pairs held back", "refused: 2 rows", "3 rows", "up to 10", "strays caught")
    for name in (*SETS, "nfi_glass_training"):
        table = _read(data, name)
        _guards_row(name, [_halves(table, seed) for seed in range(_SLOW_SETS.get(name, SPLITS))])


def _guards_row(name: str, splits: list[Split]) -> None:
    """The shares of true pairs that are held back; of honest items that are refused; and of strays that are caught."""
    found = []
    for split in splits:
        model = bf.Comparison().fit(*split.train)
        features, sources = split.test
        same = split.test_pairs[:, np.equal(*sources[split.test_pairs])]
        facts = model.cases(*features[same]).items
        assert facts is not None
        turns = pd.Series(sources).groupby(sources).cumcount().to_numpy()
        honest = [_refused(model, features, sources * len(sources) + turns // size) for size in (2, 3, 10)]
        mixed = features.copy()
        mixed[turns == 1] = np.roll(features[turns == 1], np.count_nonzero(turns == 1) // 2, axis=0)
        found.append([facts.held_back.mean(), *honest, _refused(model, mixed[turns < 3], sources[turns < 3])])
    print_row([name, *(f"{share:.1%}" for share in np.mean(found, axis=0))])


def _refused(model: bf.Comparison, features: Floats, ids: Ints) -> float:
    """The share of the items of several rows."""
    from bayesfuse.estimator.item_pairs import Comparer  # Release 0.3, which also imports this file, lacks it.

    items = model.as_measurements(features, items=ids).as_items()
    strays = Comparer(model.model_, model.population_).strays(items)
    return len(np.unique(ids[strays])) / np.count_nonzero(items.counts > 1)


def _simulated(sources: int, features: int = 128, items: int = 5) -> Table:
    """Its classes overlap a little."""
    rng = np.random.default_rng(0)
    of_row = np.arange(sources).repeat(items)
    noise = rng.normal(0, 0.45 * features**0.25, (len(of_row), features))
    return Table(rng.normal(size=(sources, features))[of_row] + noise, of_row)


def _time(sources: int, only_fusion: bool) -> Measured[None]:
    table = _simulated(sources)
    trials = bf.Comparison().fit(*table).model_.trials
    fusion = partial(bf.Fusion(keep_outliers=True).fit, trials.scores, trials.is_h1, trials.sources)
    measured = timed(fusion if only_fusion else partial(bf.Comparison().fit, *table), 3)
    return Measured(measured.seconds, measured.megabytes, None)


def _time_wide(features: int) -> Measured[None]:
    measured = timed(partial(bf.Comparison().fit, *_simulated(20, features, items=2)), 1)
    return Measured(measured.seconds, measured.megabytes, None)


def _time_all_pairs(items: int) -> Measured[None]:
    warnings.simplefilter("ignore")
    features, sources = _simulated(items // 2 + 100, features=10, items=2)
    model = bf.Comparison().fit(features[:200], sources[:200])
    measured = timed(partial(model.log10_bf, features[200:], features[200:], all_pairs=True), 1, warm_up=False)
    return Measured(measured.seconds, measured.megabytes, None)


def main(data: Path) -> None:
    print_header("sources × 5 items × 128 features", "`Comparison`", "`Fusion` on the same pairs' scores", "ratio")
    for sources in (1000, 10_000):
        ours, peer = (apart(partial(_time, sources, only_fusion)) for only_fusion in (False, True))
        print_row([f"{sources:,}", ours, peer, f"{ours.seconds / peer.seconds:.2g}"])
    print_header("work", "`Comparison`")
    for features in (300, 3000, 30_000):
        print_row([f"fit 40 rows of {features:,} features", apart(partial(_time_wide, features))])
    print_row(["3,000 items against 3,000", apart(partial(_time_all_pairs, 3000))])

    warnings.simplefilter("ignore")
    print_header("data", "Cllr", "over 0.3's", "cosine", "a fit, and over 0.3's", "ours, lir's splits", "lir's best")
    for name in SETS:
        table = _read(data, name)
        _quality_row(name, [_halves(table, seed) for seed in range(_SLOW_SETS.get(name, SPLITS))])
    for name, averaged in (("NFI glass, duplo against triplo", True), ("NFI glass, one row of each", False)):
        _quality_row(name, [_duplo_against_triplo(data, averaged)])
    guards(data)
