"""`Fusion`: the model behind scikit-learn's interface."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from html import escape
from inspect import signature
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, warn
from bayesfuse.estimator.inputs import (
    as_names,
    assemble_trials,
    cloned_for_recoded_labels,
    h1_class,
    hidden_direction,
    refuse_beside,
    split_scores,
)
from bayesfuse.model import Model
from bayesfuse.model.display import summary_html
from bayesfuse.reading.measurements import MeasurementTable
from bayesfuse.reading.table import LabelledTable, ScoreTable
from bayesfuse.shapes import shape_for
from bayesfuse.spec import Spec
from bayesfuse.spec.priors import Prior, as_prior
from bayesfuse.spec.settings import CaseOdds, Missingness, ShapeOption
from bayesfuse.trials.labels import h1_position, known_positive, labels_from_text, two_classes, unknown_direction
from bayesfuse.trials.record import Cases
from bayesfuse.trials.scores import refuse_misaligned
from bayesfuse.trials.sources import NO_WEIGHTS, refuse_weights

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree

type GivenCases = ArrayLike | ScoreTable | Cases
type Shares = Mapping[str, float] | None
type Seed = int | np.random.RandomState | np.random.Generator | None


class Fusion(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Bayes factors from the scores of one or more systems, by Bayesian logistic regression.

    Positive values of `llr` and `log10_bf` always favour H1, whichever way `classes_` sorts.

    Parameters
    ----------
    prior : Normal, StudentT, PyMCPrior or a function that builds a PyMC prior
        On the intercept and the weights. It holds as given, and `raw=True` implies the linear shape. Without one, the
        linear shape takes `Normal(sd=5)`, and the curved shape learns the sds of a Normal prior from the trials.
    case_odds : "even" or "design"
        The case's prior odds: 1, or the training ratio, as in the paper.
    positive : label
        The one that means H1. Needed unless the labels are a known pair such as target/nontarget.
    transform : "logit", "log", "asinh", or a dict from system name to one of them
    missing : float or floats
        Failure codes that mean "no score", as NaN does.
    keep_outliers : bool
        Take far scores as extremes, even where they look like failure codes, in training and in cases.
    random_state : int, RandomState or Generator
        Seed of the draws. It moves values only within their error.
    shape : "curved", "linear", "identity" or a function
        "curved" learns a curve for each system, and bounds the value. "linear" is the paper's model.
        "identity" takes one system's own likelihood ratios as they stand, to be validated and reported.
        A function takes a PyTensor matrix of standardised scores, and returns each row's natural-log ratio.
    log_base : "e", 10, 2 or "ratio"
        For the identity shape: the base of the ratios' logs, or "ratio" if they are not logs.
    conditions, quality : column names
        Categories, and numbers, that change what a score is worth. They are columns of the scores' table.
    kind_shares : dict from kind to its share of H2
        By default the training set's. Kinds that it leaves out split the rest.
    missingness : "random" or "evidence"
        What a missing score means. Needed if the classes lack scores at different rates.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> labels = np.repeat([1, 0], 300)
    >>> model = Fusion().fit(rng.normal(2 * labels), labels)
    >>> model.log10_bf([0.0, 2.0]).round().tolist()
    [-1.0, 1.0]
    """

    _recoded = False  # whether this is a clone, for a caller that may replace the labels by 0 and 1

    def __init__(
        self,
        prior: Prior | Callable[[tuple[str, ...]], object] | None = None,
        case_odds: CaseOdds = "even",
        positive: object = None,
        transform: str | Mapping[str, str] | None = None,
        missing: float | Sequence[float] | None = None,
        keep_outliers: bool = False,
        random_state: Seed = 0,
        *,
        shape: ShapeOption = "curved",
        conditions: str | Sequence[str] | None = None,
        quality: str | Sequence[str] | None = None,
        kind_shares: Shares = None,
        missingness: Missingness | None = None,
        log_base: str | float | None = None,
    ) -> None:
        self.prior = prior
        self.case_odds = case_odds
        self.positive = positive
        self.transform = transform
        self.missing = missing
        self.keep_outliers = keep_outliers
        self.random_state = random_state
        self.shape = shape
        self.conditions = conditions
        self.quality = quality
        self.kind_shares = kind_shares
        self.missingness = missingness
        self.log_base = log_base

    @property
    def transform(self) -> object:
        """Hidden, since scikit-learn takes whatever has this attribute for a transformer."""
        raise AttributeError("Fusion is no transformer; its transform option is in get_params().")

    @transform.setter
    def transform(self, value: object) -> None:
        self.__dict__["transform"] = value

    def get_params(self, deep: bool = True) -> dict[str, object]:
        return {name: vars(self)[name] for name in sorted(signature(type(self)).parameters)}

    def fit(
        self,
        X: ArrayLike | LabelledTable,
        y: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        *,
        kinds: ArrayLike | None = None,
        samples: ArrayLike | None = None,
        **refused: object,
    ) -> Self:
        """Fit to labelled scores. Copied rows add nothing to their class's count, and `copies_` says which they are.

        Parameters
        ----------
        X : (n,) or (n, d), or a table from `read_trials`
            The scores, with NaN where one is missing; in a DataFrame, beside any conditions and quality measures.
            A table as it was read needs no other argument. Its labels, sources, ids, kinds, conditions and missing
            codes all count, as they do for the commands.
        y : (n,)
            Two labels.
        sources : (n,) or (n, 2)
            The one or two sources of each trial. Trials that share a source count for less than independent ones.
        kinds : (n,)
            The kind of each H2 trial, where H2 is a mixture.
        samples : (n,) or (n, 2)
            Where one source stands in every trial: which of its samples each trial uses.
        """
        # Were sample_weight a named parameter, scikit-learn's ensembles would take it that weights are supported.
        if refused.pop("sample_weight", None) is not None:
            raise InputError(f"Fusion has no sample_weight. {NO_WEIGHTS}")
        if refused:
            raise TypeError(f"Fusion.fit() got an unexpected keyword argument {next(iter(refused))!r}")
        if isinstance(X, LabelledTable):
            refuse_beside("A table from read_trials", labels=y, sources=sources, kinds=kinds, samples=samples)
            self._fit_table(X)
        elif y is None:
            raise InputError("Fusion requires y to be passed, but the target y is None.")
        else:
            self._fit_arrays(X, y, sources, kinds, samples)
        for note in self.model_.data_notes():
            warn(note)
        return self

    def _fit_table(self, table: LabelledTable) -> None:
        if self.positive is not None and h1_position(table.labels, self.positive):
            raise InputError(f"In this table {table.labels[0]!r} means H1. To change that, give read_trials positive=.")
        # The reader may have taken a quality measure for a system.
        described = {table.sheet.find(name) for name in as_names(self.conditions) + as_names(self.quality)}
        systems = tuple(name for name in table.systems if table.sheet.systems.get(name, name) not in described)
        spec = self.spec_for(systems, table)
        trials = table.matched(systems, spec).marked_trials
        self._adopt(Model.fit(trials, spec, table.sheet.where, labels=table.labels))

    def _fit_arrays(
        self, X: ArrayLike, y: ArrayLike, sources: ArrayLike | None, kinds: ArrayLike | None, samples: ArrayLike | None
    ) -> None:
        refuse_misaligned(X, y, sources, kinds, samples)
        columns = split_scores(X, as_names(self.conditions), as_names(self.quality))
        classes, is_second = two_classes(column_or_1d(y, warn=True) if np.asarray(y).ndim == 2 else y)
        if sources is not None and len(is_second) == len(columns.scores):
            refuse_weights(sources, columns.table(), is_second)
        spec = self.spec_for(columns.systems)
        position = h1_class(classes, self.positive, spec, kinds=kinds is not None, recoded=self._recoded)
        h1 = 1 if position is None else position
        trials = assemble_trials(columns, is_second == h1, sources, kinds, samples)
        model = Model.fit(trials, spec, labels=(str(classes[h1]), str(classes[1 - h1])), named=bool(columns.names))
        if position is None:
            model = replace(model, training=model.training.without_direction())
        self._adopt(model)
        if columns.names:
            self.feature_names_in_ = np.array(columns.names, dtype=object)
        self.classes_ = classes
        self._h1_position = position

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The estimator around a model that is already fitted."""
        spec = model.spec
        fusion = cls(
            prior=None if spec.prior == as_prior(None, (), curved=spec.shape.option == "curved") else spec.prior,
            case_odds=spec.case_odds,
            positive=labels_from_text(model.labels)[0].item(),
            transform=dict(spec.transforms) or None,
            missing=spec.missing_codes or None,
            keep_outliers=spec.keep_outliers,
            random_state=spec.random_state,
            shape=spec.shape.option,
            conditions=list(spec.conditions) or None,
            quality=list(spec.quality) or None,
            kind_shares=dict(spec.kind_shares) or None,
            missingness=spec.missingness,
            log_base=spec.shape.log_base,
        )
        fusion._adopt(model)
        return fusion

    def log10_bf(self, cases: GivenCases, kind_shares: Shares = None) -> Floats:
        """The base-10 log of each case's Bayes factor for H1 over H2.

        Parameters
        ----------
        cases : (m, d), or a table from `read_cases`
            Tables are matched by name. Flat scores are m cases of one system, or one case of several.
        kind_shares : dict from kind to its share of H2
            For these cases, in place of the model's.
        """
        return self.directed_model(kind_shares).log10_bf(self._matched(cases))

    def llr(self, cases: GivenCases, kind_shares: Shares = None) -> Floats:
        """As `log10_bf`, in natural logs."""
        return self.directed_model(kind_shares).llr(self._matched(cases))

    def evidence(self, cases: GivenCases, kind_shares: Shares = None) -> pd.DataFrame:
        """As `log10_bf`, with a row a case: log10_bf, log10_bf_error, llr, log10_lr_plugin, note and case_odds.

        With kinds of H2, log10_bf_against_KIND has the Bayes factor against each.
        """
        table = self.directed_model(kind_shares).evidence(self._matched(cases))
        if isinstance(cases, pd.DataFrame | pd.Series) and len(cases) == len(table):
            table.index = cases.index
        return table

    def weights(self, prob: float = 0.95) -> pd.DataFrame:
        """Each coefficient's posterior median, and the central interval that holds `prob` of its posterior.

        A linear model's are in the (transformed) scores' own units, and a curved model's are each curve's slope.
        `standardised` can be compared between systems. With conditions they are those common to all.
        """
        return self.directed_model().weights(prob)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log posterior odds of `classes_[1]` at the training class ratio. This is not the LLR."""
        model = self._model()
        cases = model.cases(X)
        if self.n_features_in_ > 1 and np.asarray(X).ndim == 1:
            raise InputError("Reshape your data to (cases, systems): scikit-learn's methods take a table.")
        n1, n2 = model.training.counts
        log_odds = model.llr(cases) + float(np.log(n1 / n2))
        return -log_odds if self._h1_position == 0 else log_odds

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(m, 2): probabilities of `classes_` at the training class ratio."""
        return np.asarray(expit(np.outer(self.decision_function(X), [-1.0, 1.0])))

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """The more probable class at the training class ratio."""
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

    def pymc_model(
        self, case: ArrayLike | None = None, label: str | int | None = None, *, kind: str | None = None
    ) -> "pm.Model":
        """The PyMC model, to inspect or extend. `llr` is the natural-log ratio of each row of its data `scores`.

        Parameters
        ----------
        case : one case
            It becomes the data `case`, and its natural-log ratio, within any bound, `case_llr`.
        label : "H1" or "H2"; or 1 or 0, as the paper writes z*
            Observe the case under this label, for `bf1` and `bf2`. Without one, draws suit `bf_from_training`.
        kind : str
            Which kind of H2, if the model has kinds.
        """
        from bayesfuse.model.traces import graph_of

        return graph_of(self.model_to_refit(), case, label, kind)

    def sample(
        self,
        draws: int = 4000,
        *,
        chains: int = 4,
        tune: int = 500,
        seed: int | None = None,
        cores: int | None = None,
        target_accept: float | None = None,
        max_depth: int | None = None,
        log_likelihood: bool = False,
        prior_draws: int = 0,
        accelerate: bool = True,
        progress: bool = True,
        kind: str | None = None,
        case: ArrayLike | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> "DataTree":
        """Draws from the posterior given the training trials, as a trace that ArviZ reads.

        Parameters
        ----------
        draws, chains : int
            The draws are counted over all the chains, and rounded up to a multiple of their number.
        tune : int
            The warm-up draws in each chain, which are not kept.
        seed : int, optional
            By default, the model's `random_state`.
        cores : int, optional
            How many chains run at once; by default, as many as the machine allows. The draws do not depend on it.
        target_accept : float, optional
            The sampler's acceptance rate. Nearer 1, it takes smaller steps and has fewer divergences. By default it is
            0.8, and a run whose steps prove too long is made again at 0.95, and then at 0.99.
        max_depth : int, optional
            A draw takes at most 2 to this power of steps. The default is 10, or 6 for a shape of your own.
        log_likelihood : bool
            Keep each trial's log likelihood at each draw, which `az.loo` and `az.compare` need.
        prior_draws : int
            Add this many draws from the prior, which `az.plot_prior_posterior` needs.
        accelerate : bool
            False samples the graph of `pymc_model` as it stands, and not a quicker form of the same posterior.
        progress : bool
            Show progress on standard error, once sampling has lasted two seconds.
        kind : str
            Which kind of H2, if the model has kinds.
        case : one case
            Add its natural-log ratio at each draw, as `case_llr`, for `bf_from_training`. It has no label, and so no
            part in the posterior. With kinds of H2 and no `kind`, there is a trace "against_KIND" for every kind.
        random_seed, progressbar
            PyMC's names for `seed` and `progress`. The first may also be a NumPy generator.
        """
        from bayesfuse.model.traces import sample_training

        return sample_training(
            self.model_to_refit(),
            case,
            kind,
            draws=draws,
            chains=chains,
            tune=tune,
            seed=_one_seed(seed, random_seed),
            cores=cores,
            target_accept=target_accept,
            max_depth=max_depth,
            log_likelihood=log_likelihood,
            prior_draws=prior_draws,
            accelerate=accelerate,
            progress=progress and progressbar,
        )

    def sample_augmented(
        self,
        case: ArrayLike,
        draws: int = 100_000,
        *,
        chains: int = 4,
        tune: int = 500,
        seed: int | None = None,
        cores: int | None = None,
        target_accept: float | None = None,
        max_depth: int | None = None,
        log_likelihood: bool = False,
        prior_draws: int = 0,
        accelerate: bool = True,
        progress: bool = True,
        kind: str | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> tuple["DataTree", "DataTree"]:
        """The posteriors with one case added as H1 and as H2, for `bf1` and `bf2`. The options are those of `sample`.

        With kinds of H2 and no `kind`, each holds a trace "against_KIND" for every kind, and those functions mix them.
        """
        from bayesfuse.model.traces import sample_case

        return sample_case(
            self.model_to_refit(),
            case,
            kind,
            draws=draws,
            chains=chains,
            tune=tune,
            seed=_one_seed(seed, random_seed),
            cores=cores,
            target_accept=target_accept,
            max_depth=max_depth,
            log_likelihood=log_likelihood,
            prior_draws=prior_draws,
            accelerate=accelerate,
            progress=progress and progressbar,
        )

    def save(self, path: str | Path, trials: bool = True) -> None:
        """Write one netCDF file, which `bayesfuse.load` reads.

        Without `trials` it values cases, and holds of the training scores only their counts and some quantiles.
        """
        from bayesfuse.storing.model_file import save_model

        save_model(self.directed_model(), path, trials=trials)

    def directed_model(self, kind_shares: Shares = None) -> Model:
        """The model, if we know which label is H1."""
        model = self._model(kind_shares)
        if self._h1_position is None:
            hidden = self._recoded and known_positive(self.classes_) == "1"
            raise hidden_direction() if hidden else unknown_direction(self.classes_)
        return model

    def model_to_refit(self) -> Model:
        """`directed_model`, for work that fits or samples it again. It warns if that will be another model."""
        model = self.directed_model()
        for caution in model.refit_cautions():
            warn(caution)
        return model

    def _matched(self, cases: GivenCases) -> ArrayLike | Cases:
        if not isinstance(cases, ScoreTable):
            return cases
        return cases.matched(self.model_.systems, self.model_.spec).cases

    def _model(self, kind_shares: Shares = None) -> Model:
        """The shares of kinds and the choice on far scores need no new fit, so `set_params` can change them."""
        if "model_" not in vars(self):
            check_is_fitted(self)
        model = self.model_
        shares = _by_name(self.kind_shares if kind_shares is None else kind_shares)
        if (shares, self.keep_outliers) == (model.spec.kind_shares, model.spec.keep_outliers):
            return model
        return model.valuing_with(shares, bool(self.keep_outliers))

    def spec_for(self, systems: tuple[str, ...], table: ScoreTable | MeasurementTable | None = None) -> Spec:
        """The options, checked, for a model of these systems. Those that their `table` was read with count too."""
        conditions = as_names(self.conditions)
        quality = as_names(self.quality)
        missing_codes = tuple(np.ravel(() if self.missing is None else self.missing))
        if table is not None:
            conditions = conditions or tuple(table.options.conditions)
            quality = quality or tuple(table.options.quality)
            missing_codes += table.options.missing_codes
        prior = as_prior(self.prior, systems, curved=self.shape == "curved")
        transform = vars(self)["transform"]
        return Spec(
            shape=shape_for(self.shape, _base(self.log_base), prior, conditions + quality),
            prior=prior,
            case_odds=self.case_odds,
            transforms=dict.fromkeys(systems, transform) if isinstance(transform, str) else dict(transform or {}),
            missing_codes=missing_codes,
            missingness=self.missingness,
            conditions=conditions,
            quality=quality,
            kind_shares=_by_name(self.kind_shares),
            keep_outliers=bool(self.keep_outliers),
            random_state=_seed(self.random_state),
        )

    def _adopt(self, model: Model) -> None:
        h1, h2 = classes = labels_from_text(model.labels)
        self.model_ = model
        self.classes_ = np.sort(classes)
        self._h1_position = int(h1 > h2)
        self.copies_ = model.steps and model.trials.copies
        columns = [*model.systems, *model.spec.context]
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.named:
            self.feature_names_in_ = np.array(columns, dtype=object)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        try:
            return summary_html(self.directed_model(), "Fusion")
        except (NotFittedError, InputError) as reason:
            return f"<p><code>{escape(repr(self))}</code><br>{escape(str(reason))}</p>"

    def __sklearn_clone__(self) -> Self:
        clone: Self = super().__sklearn_clone__()
        if self._recoded or cloned_for_recoded_labels():
            clone._recoded = True
        return clone

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags


def _seed(state: Seed) -> int:
    if isinstance(state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(state.bytes(3))
    return 0 if state is None else state


def _one_seed(seed: int | None, random_seed: Seed) -> int | None:
    if random_seed is None:
        return seed
    if seed is not None:
        raise InputError("seed and random_seed are two names for one option. Give one of them.")
    return _seed(random_seed)


def _base(given: str | float | None) -> Any:
    """As the command line spells it. `Spec` checks it."""
    if isinstance(given, Real):
        return "e" if given == math.e else f"{given:.15g}"
    return given


def _by_name(shares: Shares) -> dict[str, float]:
    return {} if shares is None else {str(kind): share for kind, share in dict(shares).items()}
