"""`Comparison`: Bayes factors from measurements, by the `Fusion` of several scores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError, option, warn
from bayesfuse.estimator.fusion import Fusion
from bayesfuse.estimator.inputs import refuse_beside
from bayesfuse.estimator.item_pairs import Comparer, strays_message
from bayesfuse.logs import LN10
from bayesfuse.measurements.built_in import SCORERS
from bayesfuse.measurements.gaps import with_least
from bayesfuse.measurements.items import Items, Measurements
from bayesfuse.measurements.population import Population
from bayesfuse.measurements.scorers import by_name, directions
from bayesfuse.measurements.tables import case_table, training_table
from bayesfuse.measurements.training import ordered_items, usable_rows
from bayesfuse.model import Model
from bayesfuse.model.display import summary_html
from bayesfuse.progress import progress
from bayesfuse.reading.measurements import MeasurementTable
from bayesfuse.text import listing
from bayesfuse.trials.item_facts import ItemValues
from bayesfuse.trials.limits import MAX_TRIALS, check_size
from bayesfuse.trials.record import Cases, RowNamer, rows_from_zero

type Ids = ArrayLike | None
type GivenItems = ArrayLike | MeasurementTable
_LABELS = ("same source", "different sources")
_PIECE = 250_000  # So many pairs are valued at once.


class _Side(NamedTuple):
    """The questioned or the known items, with `notes` on how they were read, and the columns that were `left_out`."""

    items: Items
    names: list[str]
    notes: list[str]
    left_out: Sequence[str]


class Comparison:
    """Bayes factors for the proposition that two items have one source, from their measurements.

    Each pair of items gets several scores, and a `Fusion` of those gives the value. The value is therefore score-based.

    Parameters
    ----------
    scorers : list or dict, optional
        By default the five of `Comparison.SCORERS`. "mahalanobis" and "two_level_ranks" are built in too.
        Your own may join or replace them, each as one of these:
        a function of two (pairs, features) arrays that returns one score a pair; an object with
        `fit(items, sources)`, and `score_pairs(first, second)` or `transform(items)`; or a classifier.
    **options
        Those of `Fusion`, such as `prior`, `case_odds` and `shape`. `missing` and `keep_outliers` are
        about the measurements.

    Attributes
    ----------
    fusion_ : Fusion
        The fitted model of the scores, with their weights and their posterior.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> sources = np.arange(60).repeat(2)
    >>> features = rng.normal(size=(60, 3))[sources] + rng.normal(0, 0.2, size=(120, 3))
    >>> model = Comparison().fit(features, sources)
    >>> np.sign(model.log10_bf([0.5, 1.0, 0.0], [[0.6, 0.9, 0.1], [-1.0, 0.0, 0.5]])).tolist()
    [1.0, -1.0]
    """

    SCORERS = SCORERS

    def __init__(self, scorers: Any = None, **options: Any) -> None:
        Fusion(**options)  # It refuses an option that it does not know.
        self.scorers = scorers
        self.options = options
        self._fitted: tuple[Fusion, Comparer] | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The scorers and all the options, by which scikit-learn's `clone` makes an unfitted copy."""
        return {"scorers": self.scorers} | Fusion(**self.options).get_params()

    def set_params(self, **params: Any) -> Self:
        """Change some of those, for the next fit."""
        options = self.get_params() | params
        scorers = options.pop("scorers")
        self.options = Fusion(**options).get_params()
        self.scorers = scorers
        return self

    def fit(self, features: ArrayLike | MeasurementTable, sources: Ids = None, items: Ids = None) -> Self:
        """Learn the scorers and their fusion from measurements whose sources are known.

        Parameters
        ----------
        features : (n, p), or a table from `read_measurements`
            One row for each measurement. A table as it was read has its own sources, items and missing codes.
        sources : (n,), or the name of a column of `features`
            The source of each row.
        items : (n,), or the name of a column of `features`, optional
            Rows with the same source and item are repeats, and are averaged. Without `items`, each row is an item.
        """
        scorers = by_name(self.scorers)
        table = None
        where: RowNamer = rows_from_zero
        if isinstance(features, MeasurementTable):
            refuse_beside("A table from read_measurements", sources=sources, items=items)
            table = features
            features = table.features
            sources = table.sources
            items = table.items
            where = table.sheet.where
        spec = Fusion(**self.options).spec_for(tuple(scorers), table)
        for name in ("conditions", "quality", "kind_shares", "log_base"):
            if self.options.get(name):
                raise InputError(f"A model of measurements takes no {option(name)}.")
        if spec.transforms:
            raise InputError(f"A model of measurements takes no {option('transform')}. Transform the features first.")
        given = training_table(features, sources, items, spec.missing_codes, where)
        left_out = table.left_out if table else ()
        with progress("Fitting"):
            population, trials = Population.learnt_from(given, scorers, left_out, keep_outliers=spec.keep_outliers)
            # A score that was computed here is no failure code, however far out it lies.
            spec = replace(spec, keep_outliers=True, directions=directions(scorers))
            model = Model.fit(trials, spec, labels=_LABELS)
            assert population.training is not None
            strays = Comparer(model, population).strays_note(population.training.items, where)
        population = replace(population, notes=(*population.notes, *strays))
        model = replace(model, scoring=population.scoring)
        self._fitted = Fusion.from_model(model), Comparer(model, population)
        for note in model.data_notes():
            warn(note)
        return self

    @classmethod
    def from_model(cls, model: Model, population: Population) -> Self:
        """The estimator around a model of this population's scores that is already fitted."""
        fusion = Fusion.from_model(model)
        options = fusion.get_params() | {"keep_outliers": population.keep_outliers}
        comparison = cls(dict(population.scorers.chosen), **options)
        comparison._fitted = fusion, Comparer(model, population)
        return comparison

    def _parts(self) -> tuple[Fusion, Comparer]:
        if self._fitted is None:
            raise NotFittedError("This Comparison is not fitted yet. Call fit first.")
        return self._fitted

    @property
    def fusion_(self) -> Fusion:
        return self._parts()[0]

    @property
    def model_(self) -> Model:
        return self.fusion_.model_

    @property
    def population_(self) -> Population:
        return self._parts()[1].population

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.array(self.population_.features, dtype=object)

    def log10_bf(
        self,
        questioned: GivenItems,
        known: GivenItems,
        *,
        questioned_items: Ids = None,
        known_items: Ids = None,
        all_pairs: bool = False,
    ) -> Floats:
        """The base-10 log of the Bayes factor for one source over two, for each pair of items.

        Parameters
        ----------
        questioned, known : (m, p), or a list with one (measurements, p) table for each item
            Equally many items are compared in pairs, and a single item with each of the others.
            Tables are matched by name.
        questioned_items, known_items : (m,), or the name of a column, optional
            Rows with the same id are measurements of one item. Items are in the order of their first rows.
        all_pairs : bool
            Compare the first questioned item with every known one, then the second, and so on.
        """
        pairing = {"questioned_items": questioned_items, "known_items": known_items}
        return self.llr(questioned, known, all_pairs=all_pairs, **pairing) / LN10

    def llr(self, questioned: GivenItems, known: GivenItems, **pairing: Any) -> Floats:
        """As `log10_bf`, in natural logs."""
        return np.concatenate([self.model_.llr(cases) for cases, _ in self.pieces(questioned, known, **pairing)])

    def evidence(self, questioned: GivenItems, known: GivenItems, **pairing: Any) -> pd.DataFrame:
        """As `log10_bf`, with a row a pair: its items' places from 0, its scores, and all of `Fusion.evidence`."""
        frames = []
        for cases, places in self.pieces(questioned, known, **pairing):
            pairs = pd.DataFrame(places.T, columns=["questioned", "known"])
            scores = pd.DataFrame(cases.scores, columns=list(self.model_.systems))
            frames.append(pd.concat([pairs, scores, self.model_.evidence(cases)], axis=1))
        return pd.concat(frames, ignore_index=True)

    def cases(self, questioned: GivenItems, known: GivenItems, **pairing: Any) -> Cases:
        """The pairs as `validation.assess_case`, `validation.assess_items` and a validation's `limit` take them."""
        [(cases, _)] = self.pieces(questioned, known, size=MAX_TRIALS, **pairing)
        return cases

    def save(self, path: str | Path, trials: bool = True) -> None:
        """Write one netCDF file, which `bayesfuse.load` reads.

        Without `trials` it values cases, and holds of the training measurements only summaries over several sources.
        """
        from bayesfuse.storing.model_file import save_model

        save_model(self.fusion_.directed_model(), path, trials=trials, population=self.population_)

    def as_measurements(
        self, given: ArrayLike | MeasurementTable, sources: Ids = None, items: Ids = None
    ) -> Measurements:
        """New measurements, matched to the model's features."""
        missing = self.model_.spec.missing_codes
        if isinstance(given, MeasurementTable):
            return case_table(given.features, self.population_, given.sources, given.items, missing, given.sheet.where)
        return case_table(given, self.population_, sources, items, missing)

    def pieces(
        self,
        questioned: GivenItems,
        known: GivenItems,
        *,
        questioned_items: Ids = None,
        known_items: Ids = None,
        all_pairs: bool = False,
        size: int = _PIECE,
    ) -> Iterator[tuple[Cases, Ints]]:
        """The `cases`, so many at a time, each time with the (2, cases) places of their questioned and known items."""
        sides = self._side("questioned", questioned, questioned_items), self._side("known", known, known_items)
        first, second = (side.items for side in sides)
        items = first.followed_by(second)
        population = self.population_
        values = ItemValues(
            names=[name for side in sides for name in side.names],
            counts=items.counts,
            means=items.means,
            features=population.features,
            usual=population.usual,
            widest=population.guards.widest,
            not_compared=list(dict.fromkeys(chain(population.not_compared, *(side.left_out for side in sides)))),
            notes=[note for side in sides for note in side.notes],
        )
        is_crossed = all_pairs or 1 in (len(first), len(second))
        if not is_crossed and len(first) != len(second):
            raise InputError(
                f"There are {len(first):,} questioned and {len(second):,} known items. Give equally many to compare "
                f"them in pairs, one to compare it with many, or {option('all_pairs', True)} to compare each with each."
            )
        count = len(first) * len(second) if is_crossed else len(first)
        check_size(count, len(self.model_.systems), "The comparisons")
        for start in range(0, count, size):
            numbers = np.arange(start, min(start + size, count))
            places = np.stack(np.divmod(numbers, len(second)) if is_crossed else (numbers, numbers))
            pairs = places + np.array([[0], [len(first)]])
            cases = self._parts()[1].cases(items, pairs, keep_outliers=self._keeps_outliers)
            assert cases.items is not None
            yield replace(cases, where=partial(_rows_from, start), items=replace(cases.items, values=values)), places

    @property
    def _keeps_outliers(self) -> bool:
        return bool(self.options.get("keep_outliers"))

    def _side(self, side: str, given: GivenItems, ids: Ids) -> _Side:
        """Its items, if the rows of each agree."""
        try:
            table, notes = with_least(self.as_measurements(given, items=ids), self.population_.measurements)
            items = table.as_items()
            if len(strays := self._parts()[1].strays(items)):
                notes.append(strays_message(table.where(strays), averaged=self._keeps_outliers))
                if not self._keeps_outliers:
                    raise InputError(notes[-1])
        except InputError as error:
            raise InputError(f"In the {side} items: {error}") from None
        if (lacking := np.isnan(items.means)).any():
            names = listing(compress(table.features, lacking.any(axis=0)), 5)
            rows = table.where(items.first_rows[lacking.any(axis=1)])
            notes.append(f"Some lack {names} ({rows}), and are compared by their other features alone.")
        notes = [f"In the {side} items: {note}" for note in notes]
        for note in notes:
            warn(note)
        if isinstance(given, MeasurementTable):
            return _Side(items, table.names_of(items), [*given.notes, *notes], given.left_out)
        return _Side(items, table.names_of(items), notes, ())

    def test_items(self, given: Measurements) -> Items:
        """Those of a test set, taken as a training set's are."""
        table, notes = usable_rows(given, self.population_.measurements, keep_outliers=self._keeps_outliers)
        items, copies = ordered_items(table)
        for note in (*notes, *copies, *self._parts()[1].strays_note(items, given.where)):
            warn(f"In the test set: {note}")
        return items

    def __repr__(self) -> str:
        return f"Comparison({self.population_})" if self._fitted else "Comparison()"

    def _repr_html_(self) -> str | None:
        return summary_html(self.model_, "Comparison") if self._fitted else None


def _rows_from(start: int, rows: Ints) -> str:
    return rows_from_zero(start + rows)
