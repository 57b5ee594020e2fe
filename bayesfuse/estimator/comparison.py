"""`Comparison`: Bayes factors from measurements, by the `Fusion` of several scores."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError, option, warn
from bayesfuse.estimator.fusion import Fusion
from bayesfuse.estimator.inputs import refuse_beside
from bayesfuse.measurements.built_in import SCORERS
from bayesfuse.measurements.items import Measurements
from bayesfuse.measurements.population import Population
from bayesfuse.measurements.scorers import by_name
from bayesfuse.measurements.tables import case_table, training_table
from bayesfuse.model import Model
from bayesfuse.model.display import summary_html
from bayesfuse.progress import progress
from bayesfuse.reading.measurements import MeasurementTable
from bayesfuse.trials.record import Cases, RowNamer, rows_from_zero

type Ids = ArrayLike | None
type GivenItems = ArrayLike | MeasurementTable
_LABELS = ("same source", "different sources")


class Comparison:
    """Bayes factors for the proposition that two items have one source, from their measurements.

    Each pair of items gets several scores, and a `Fusion` of those gives the value. The value is therefore score-based.

    Parameters
    ----------
    scorers : list or dict, optional
        By default the four of `Comparison.SCORERS`. Your own may join or replace them, each as one of these:
        a function of two (pairs, features) arrays that returns one score a pair; an object with
        `fit(items, sources)`, and `score_pairs(first, second)` or `transform(items)`; or a classifier.
    **options
        Those of `Fusion`, such as `prior`, `case_odds` and `shape`. `missing` names codes among the measurements.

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
        self._fitted: tuple[Fusion, Population] | None = None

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
        given = training_table(features, sources, items, spec.missing_codes, where)
        for name in ("conditions", "quality", "kind_shares", "log_base"):
            if self.options.get(name):
                raise InputError(f"A model of measurements takes no {option(name)}.")
        with progress("Fitting"):
            population, trials = Population.learnt_from(given, scorers)
            # The codes are those of missing features. A score that was computed here is none, however far out it lies.
            model = Model.fit(trials, replace(spec, keep_outliers=True), labels=_LABELS, scoring=population.scoring)
        self._fitted = Fusion.from_model(model), population
        for note in model.data_notes():
            warn(note)
        return self

    @classmethod
    def from_model(cls, model: Model, population: Population) -> Self:
        """The estimator around a model of this population's scores that is already fitted."""
        fusion = Fusion.from_model(model)
        comparison = cls(dict(population.scorers.chosen), **fusion.get_params())
        comparison._fitted = fusion, population
        return comparison

    def _parts(self) -> tuple[Fusion, Population]:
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
        return self._parts()[1]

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
        return self.model_.log10_bf(self._compare(questioned, known, questioned_items, known_items, all_pairs)[0])

    def llr(self, questioned: GivenItems, known: GivenItems, **pairing: Any) -> Floats:
        """As `log10_bf`, in natural logs."""
        return self.model_.llr(self.cases(questioned, known, **pairing))

    def evidence(self, questioned: GivenItems, known: GivenItems, **pairing: Any) -> pd.DataFrame:
        """As `log10_bf`, with a row a pair: its items' places from 0, its scores, and all of `Fusion.evidence`."""
        cases, places = self._compare(questioned, known, **pairing)
        pairs = pd.DataFrame(places.T, columns=["questioned", "known"])
        scores = pd.DataFrame(cases.scores, columns=list(self.model_.systems))
        return pd.concat([pairs, scores, self.model_.evidence(cases)], axis=1)

    def cases(self, questioned: GivenItems, known: GivenItems, **pairing: Any) -> Cases:
        """The pairs as `validation.assess_case` and a validation's `limit` take them."""
        return self._compare(questioned, known, **pairing)[0]

    def save(self, path: str | Path, trials: bool = True) -> None:
        """Write one netCDF file, which `bayesfuse.load` reads.

        Without `trials` it values cases, and holds of the training measurements only covariances and some quantiles.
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

    def _compare(
        self,
        questioned: GivenItems,
        known: GivenItems,
        questioned_items: Ids = None,
        known_items: Ids = None,
        all_pairs: bool = False,
    ) -> tuple[Cases, Ints]:
        sides = []
        for side, given, items in (("questioned", questioned, questioned_items), ("known", known, known_items)):
            try:
                sides.append(self.as_measurements(given, items=items).as_items())
            except InputError as error:
                raise InputError(f"In the {side} items: {error}") from None
        return self.population_.compare(*sides, all_pairs=all_pairs)

    def __repr__(self) -> str:
        return f"Comparison({self.population_})" if self._fitted else "Comparison()"

    def _repr_html_(self) -> str | None:
        return summary_html(self.model_, "Comparison") if self._fitted else None
