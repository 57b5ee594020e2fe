"""A shape or a prior given as a function."""

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
import pytest
from matplotlib.figure import Figure
from scipy.special import expit, log_expit, softmax

import bayesfuse as bf
from bayesfuse.sampling import nuts, posteriors
from bayesfuse.sampling.functions import checked_digest
from bayesfuse.sampling.graph import pymc_model
from bayesfuse.sampling.records import Run

RNG = np.random.default_rng(0)
LABELS = np.repeat([1, 0], [40, 80])
SCORES = RNG.normal(0, np.where(LABELS, 0.5, 1.5))


def bowl(x):
    return pm.Normal("level", 0, 3) + x**2 @ pm.Normal("curvature", 0, 3, shape=x.shape[1])


def summed_log10_bf(cases):
    """Of `bowl`, on a grid of its two variables, with the offset and the bound."""
    share = np.where(LABELS, 1 / 80, 1 / 160)
    centre = share @ SCORES
    squares, own = ((np.asarray(x) - centre) ** 2 / (share @ (SCORES - centre) ** 2) for x in (SCORES, cases))
    level, curvature = (each.reshape(-1, 1) for each in np.meshgrid(np.linspace(-2, 4, 121), np.linspace(-12, 2, 281)))
    log_likelihood = log_expit((2 * LABELS - 1) * (level + curvature * squares + np.log(0.5))).sum(axis=1)
    weights = softmax(log_likelihood - (level**2 + curvature**2).ravel() / 18)
    ratio, first, second = np.exp(level + curvature * own), 0.1 / 41, 0.1 / 81
    zeta = weights @ expit(np.log(((1 - first) * ratio + first) / (1 - second + second * ratio)))
    return np.log10(zeta / (1 - zeta))


@pytest.fixture(scope="module")
def model():
    return bf.Fusion(shape=bowl).fit(SCORES, LABELS)


def test_values_are_those_of_a_grid(model):
    cases = [-3.0, -1.0, 0.0, 1.5, 4.0]
    table = model.evidence(cases)
    assert (abs(table.log10_bf - summed_log10_bf(cases)) < 4 / 3 * table.log10_bf_error + 1e-4).all()
    assert table.log10_bf_error.max() < 0.05
    assert model.log10_bf(cases[1:2])[0] == pytest.approx(table.log10_bf[1], abs=1e-12)


def test_bf1_and_bf2_are_too(model, monkeypatch):
    h1, h2 = model.sample_augmented(1.5, draws=8000, log_likelihood=True)
    assert set(h1.log_prior) == {"shape::level", "shape::curvature"}
    assert h1.log_likelihood["label"].shape == (4, 2000, 121)
    for estimate in bf.bf1(h1, h2), bf.bf2(h2):
        assert estimate.reliable
        assert abs(estimate.log10 - summed_log10_bf([1.5])[0]) < 4 * estimate.error
    monkeypatch.delattr(nutpie, "compile_pymc_model")  # Fewer trials have another bound, but the same graph.
    smaller = bf.Fusion(shape=bowl).fit(SCORES[:-21], LABELS[:-21]).sample_augmented(1.5, draws=400)[0]
    assert smaller.constant_data["llr_limits"].values.tolist() != h1.constant_data["llr_limits"].values.tolist()


def test_folds_and_plots_need_no_new_compilation(model, monkeypatch):
    monkeypatch.delattr(nutpie, "compile_pymc_model")
    llr = bf.heldout_llr(SCORES, LABELS, folds=3, shape=bowl)
    assert np.corrcoef(llr, model.llr(SCORES))[0, 1] > 0.95
    x, y = bf.plots.system_curve(model, ax=Figure().add_subplot()).lines["score1"].get_data()
    assert abs(x[y.argmax()]) < 0.3


def test_new_scores_in_the_graph_keep_the_posterior(model):
    trace = model.sample(draws=100)
    with model.pymc_model():
        pm.set_data({"scores": [[0.0], [3.0]]}, coords={"trial": range(2)})
        options = {"compile_kwargs": {"mode": "FAST_COMPILE"}, "progressbar": False}
        new = pm.sample_posterior_predictive(trace, var_names=["llr"], predictions=True, **options)
    assert (new.predictions["llr"].diff("trial") < -2).all()


def test_what_a_function_cannot_do_is_refused(model, tmp_path):
    with pytest.raises(bf.InputError, match="never runs code"):
        model.save(tmp_path / "model.nc")
    assert not list(tmp_path.iterdir())
    with pytest.raises(bf.InputError, match="no conditions"):
        bf.Fusion(shape=bowl, quality="q").fit({"score": SCORES, "q": RNG.random(120)}, LABELS)


def test_a_function_that_cannot_be_sampled_is_refused_at_fit(model, monkeypatch):
    hasty = Run(draws=512, tune=1, target_accept=0.05, max_depth=1)
    monkeypatch.setattr(posteriors.Sampler, "run_for", lambda *_, **options: hasty)
    with pytest.raises(bf.InputError, match="could not be sampled"):
        bf.Fusion(shape=bowl).fit(SCORES, LABELS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": lambda x: None}, "returned None"),
        ({"shape": lambda x: x[:, 0]}, "random variables"),
        ({"shape": lambda x: pm.Normal("b") * x}, "2 dimensions"),
        ({"shape": lambda x: pm.Normal("b", shape=3)}, "3 values"),
        ({"shape": lambda x: pm.Normal("b") * x[:, 1]}, "failed on a matrix of 1 system"),
        ({"shape": lambda x: pm.Normal("b") * pt.log(x[:, 0])}, "NaN"),
        ({"shape": lambda x: pm.Normal("b") * (x[:, 0] - x.mean())}, "that row's scores alone"),
        ({"shape": lambda x: pm.Normal("b", shape=x.shape[0])}, "variable for each row"),
        ({"shape": lambda x: pm.Poisson("b", 1) * x[:, 0]}, "discrete"),
        ({"prior": lambda names: pm.Normal("b", shape=3)}, r"shape \(3,\)"),
        ({"prior": lambda names: pm.Normal("b")}, r"shape \(\)"),
        ({"prior": lambda names: None}, "returned None"),
        ({"prior": lambda names: pm.Poisson("b", 1, shape=2)}, "discrete"),
    ],
)
def test_a_wrong_function_is_refused_at_fit(options, message):
    with pytest.raises(bf.InputError, match=message):
        bf.Fusion(**options).fit(SCORES, LABELS)


def test_functions_are_told_apart_by_what_they_build(regression):
    def digest(factor=1.0, sd=(1.0, 2.0), family=pm.Normal):
        prior = bf.PyMCPrior(lambda names: factor * family("b", 0, np.array(sd), dims="coefficient"))
        return checked_digest(regression("small_20_20", prior=prior))

    assert digest() == digest()
    assert len({digest(), digest(factor=2.0), digest(sd=(1.0, 2.5)), digest(family=pm.Laplace)}) == 4


def test_a_prior_function_on_the_line_is_unbounded_but_never_overstates(table):
    def normal(names):
        return pm.Normal("weights", 0, 5, shape=len(names))

    for name, cases, rough in (("paper_500_1000", [1.0, 8.0], 0), ("strong_15_300", [2.5, 12.0], 1)):
        given, exact = (bf.Fusion(prior, shape="linear").fit(*table(name)) for prior in (normal, None))
        values, expected = given.model_.value(cases), exact.llr(cases)
        assert values.rough.sum() == rough
        assert (abs(values.llr - expected) < 4 / 3 * values.error).all()
        assert (values.llr < expected + 0.1).all()
        assert rough or values.llr[1] > np.log(10 * 1001)


def test_a_prior_function_serves_curves_by_condition(circumstances):
    frame, labels, *_ = circumstances
    frame, labels = frame[["voice", "channel"]][:90], labels[:90]
    given, usual = (
        bf.Fusion(prior, conditions="channel").fit(frame, labels).evidence(frame[:6])
        for prior in (lambda names: pm.Normal("weights", 0, 5, shape=len(names)), bf.Normal((5, 5)))
    )
    assert (abs(given.log10_bf - usual.log10_bf) < given.log10_bf_error + usual.log10_bf_error).all()


def with_a_zero(index=([0], slice(None)), labels=("a", "b"), initval=None):
    """A shape whose graph, labels or start differs only by what it reads from here."""

    def shape(x):
        pm.modelcontext(None).add_coords({"row": labels, "side": (0, 1)})
        weights = pm.Normal("weights", 0, 3, dims=("row", "side"), initval=initval)
        return pt.concatenate([pt.ones_like(x), x**2], axis=1) @ weights[index].set(0).sum(axis=1)

    return shape


def test_a_compiled_model_is_shared_only_with_one_that_is_surely_the_same(regression, monkeypatch):
    monkeypatch.setattr(nuts, "_compiled", {})
    monkeypatch.setattr(nutpie, "compile_pymc_model", lambda model: model)

    def compiled(name="small_20_20", **options):
        return nuts.compile_model(pymc_model(regression(name, shape=with_a_zero(**options))))

    assert compiled() is compiled("paper_500_1000")
    others = [
        compiled(index=(slice(None), [0])),
        compiled(labels=("b", "a")),
        compiled(initval=np.ones((2, 2))),
        compiled(initval=np.full((2, 2), 2.0)),
        compiled(initval="prior"),
    ]
    assert len({compiled(), *others}) == 6


def test_the_axis_of_an_index_changes_the_fingerprint(regression):
    shapes = with_a_zero(), with_a_zero(index=(slice(None), [0]))
    assert len({checked_digest(regression("small_20_20", shape=shape)) for shape in shapes}) == 2
