"""`Fusion`: the model behind scikit-learn's interface."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from html import escape
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bayesfuse.arrays import Floats
from bayesfuse.errors import FusionWarning, InputError
from bayesfuse.model import Model, Settings
from bayesfuse.model.notes import data_notes
from bayesfuse.model.summary import summary_html
from bayesfuse.spec.priors import Normal, Prior, PyMCPrior
from bayesfuse.spec.regression import CaseOdds
from bayesfuse.trials.failure_codes import check_training
from bayesfuse.trials.labels import UnknownDirectionError, h1_position, labels_from_text, two_classes
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import (
    case_matrix,
    column_names,
    default_names,
    refuse_misaligned,
    training_matrix,
)
from bayesfuse.trials.sources import source_codes

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree


class Fusion(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Bayes factors from the scores of one or more systems, by Bayesian logistic regression.

    Positive values of `llr` and `log10_bf` always favour H1, whichever way `classes_` sorts.

    Parameters
    ----------
    prior : Normal, StudentT or a function that builds a PyMC prior. Default: `Normal(sd=5)` on the
        coefficients of the standardised scores.
    case_odds : "even" gives the case prior odds of 1; "design" gives it the training ratio, as the paper does.
    positive : the label that means H1. Needed unless the labels are a known pair such as target/nontarget.
    transform : "logit", "log" or "asinh" for every system, or a dict from system name to one of them.
    missing : failure code or codes that mean "no score", as NaN does.
    keep_outliers : fit even if the training scores seem to hold an undeclared failure code.
    random_state : seed of the integration nodes and the sampler. It moves values only within their error.
    """

    def __init__(
        self,
        prior: Prior | Callable[[tuple[str, ...]], object] | None = None,
        case_odds: CaseOdds = "even",
        positive: object = None,
        transform: str | Mapping[str, str] | None = None,
        missing: float | Sequence[float] | None = None,
        keep_outliers: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.prior = prior
        self.case_odds = case_odds
        self.positive = positive
        self.transform = transform
        self.missing = missing
        self.keep_outliers = keep_outliers
        self.random_state = random_state

    @property
    def transform(self) -> object:
        """Hidden, since scikit-learn takes whatever has this attribute for a transformer."""
        raise AttributeError("Fusion is no transformer; its transform option is in get_params().")

    @transform.setter
    def transform(self, value: object) -> None:
        self.__dict__["transform"] = value

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return {name: vars(self)[name] for name in sorted(signature(type(self)).parameters)}

    def fit(self, X: ArrayLike, y: ArrayLike, sources: ArrayLike | None = None) -> Self:
        """Fit to scores `X`, (n,) or (n, d), and labels `y`.

        `sources` names the one or two sources of each trial, as (n,) or (n, 2). Trials that share a source
        then count for less than independent ones.
        """
        if y is None:
            raise InputError("Fusion requires y to be passed, but the target y is None.")
        refuse_misaligned(X, y, sources)
        scores, names = training_matrix(X), column_names(X)
        classes, is_second = two_classes(column_or_1d(y, warn=True) if np.asarray(y).ndim == 2 else y)
        position = h1_position(classes, self.positive)
        h1 = 1 if position is None else position
        systems = names or default_names(scores.shape[1])
        trials = Trials(scores, is_second == h1, systems, None if sources is None else source_codes(sources))
        model = Model(trials, self._settings(systems), (str(classes[h1]), str(classes[1 - h1])), bool(names))
        if not self.keep_outliers:
            check_training(model.trials.scores, systems, trials.is_h1, model.settings.transforms)
        for note in data_notes(model.trials, model.full):
            warnings.warn(note, FusionWarning, stacklevel=2)
        return self._adopt(model, classes, position)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The estimator around a model that is already fitted."""
        settings, classes = model.settings, labels_from_text(model.labels)
        transform, missing = dict(settings.transforms) or None, settings.missing_codes or None
        fusion = cls(settings.prior, settings.case_odds, classes[0].item(), transform, missing)
        fusion.random_state = settings.random_state
        return fusion._adopt(model, np.sort(classes), int(classes[0] > classes[1]))

    def log10_bf(self, cases: ArrayLike) -> Floats:
        """The base-10 log of each case's Bayes factor for H1 over H2."""
        return self.directed_model().log10_bf(self._matrix(cases))

    def llr(self, cases: ArrayLike) -> Floats:
        """The natural log of each case's Bayes factor for H1 over H2."""
        return self.directed_model().llr(self._matrix(cases))

    def evidence(self, cases: ArrayLike) -> pd.DataFrame:
        """One row a case: log10_bf, log10_bf_error, llr, log10_lr_plugin, note and case_odds."""
        table = self.directed_model().evidence(self._matrix(cases))
        if isinstance(cases, pd.DataFrame | pd.Series) and len(cases) == len(table):
            table.index = cases.index
        return table

    def weights(self, prob: float = 0.95) -> pd.DataFrame:
        """Each coefficient's posterior median and central interval, in the scores' own units."""
        return self.directed_model().weights(prob)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log posterior odds of `classes_[1]` at the training class ratio. This is not the LLR."""
        cases = self._matrix(X)
        if self.n_features_in_ > 1 and np.asarray(X).ndim == 1:
            raise InputError("Reshape your data to (cases, systems): scikit-learn's methods take a table.")
        n1, n2 = self.model_.trials.counts
        log_odds = self.model_.llr(cases) + float(np.log(n1 / n2))
        return -log_odds if self._h1_position == 0 else log_odds

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Probabilities of `classes_` at the training class ratio."""
        return np.asarray(expit(np.outer(self.decision_function(X), [-1.0, 1.0])))

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """The more probable class at the training class ratio."""
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

    def pymc_model(self) -> "pm.Model":
        """The PyMC model of the training data, to inspect or extend."""
        from bayesfuse import sampling

        full = self.directed_model().full
        return sampling.pymc_model(full.regression, full.prior)

    def sample(self, **options: object) -> "DataTree":
        """The posterior given the training data. Options: see `bayesfuse.sampling.sample`."""
        from bayesfuse import sampling

        full = self.directed_model().full
        return sampling.sample(full.regression, full.prior, **self._seeded(options))  # type: ignore[arg-type]

    def sample_augmented(
        self, case: ArrayLike, draws: int = 100_000, **options: object
    ) -> tuple["DataTree", "DataTree"]:
        """The posteriors with one case added as H1 and as H2, for `bf1` and `bf2`. `draws` is over all chains."""
        from bayesfuse import sampling

        model, cases = self.directed_model(), self._matrix(case)
        if len(cases) != 1:
            raise InputError(f"sample_augmented takes one case, not {len(cases)}.")
        submodel, scores = model.for_case(cases[0])
        arguments = submodel.regression, submodel.prior, scores, model.settings.case_odds
        return sampling.sample_augmented(*arguments, draws=draws, **self._seeded(options))  # type: ignore[arg-type]

    def save(self, path: str | Path) -> None:
        """Write one netCDF file, which `bayesfuse.load` reads."""
        self.directed_model().save(path)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        try:
            return summary_html(self.directed_model())
        except (NotFittedError, InputError) as reason:
            return f"<p><code>{escape(repr(self))}</code><br>{escape(str(reason))}</p>"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def _settings(self, systems: tuple[str, ...]) -> Settings:
        prior = PyMCPrior(self.prior) if callable(self.prior) else self.prior
        transform = vars(self)["transform"]
        transforms = dict.fromkeys(systems, transform) if isinstance(transform, str) else transform
        codes = () if self.missing is None else tuple(np.atleast_1d(self.missing))
        seed = 0 if self.random_state is None else self.random_state
        return Settings(Normal() if prior is None else prior, self.case_odds, dict(transforms or {}), codes, seed)

    def _adopt(self, model: Model, classes: NDArray[np.generic], h1_position: int | None) -> Self:
        self.model_, self.classes_, self._h1_position = model, classes, h1_position
        self.n_features_in_ = len(model.systems)
        self.__dict__.pop("feature_names_in_", None)
        if model.named:
            self.feature_names_in_ = np.array(model.systems, dtype=object)
        return self

    def directed_model(self) -> Model:
        """The model, if we know which label is H1."""
        check_is_fitted(self)
        if self._h1_position is None:
            raise UnknownDirectionError(self.classes_)
        return self.model_

    def _matrix(self, cases: ArrayLike) -> Floats:
        check_is_fitted(self)
        return case_matrix(cases, self.model_.systems, by_name=self.model_.named)

    def _seeded(self, options: dict[str, object]) -> dict[str, object]:
        return {"seed": self.model_.settings.random_state, **options}


def load(path: str | Path) -> Fusion:
    """Read a model that `Fusion.save` or `bayesfuse fit` wrote."""
    return Fusion.from_model(Model.load(path))
