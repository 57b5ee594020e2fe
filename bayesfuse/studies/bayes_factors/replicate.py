"""The values of evidence of one replicate, at the paper's case odds n1/n2."""

import numpy as np

from bayesfuse.engines.fit import fit_line
from bayesfuse.logs import LN10
from bayesfuse.model.plugin import plugin_fits
from bayesfuse.sampling.records import CaseRow
from bayesfuse.spec import Spec
from bayesfuse.spec.gaussian import bf_true
from bayesfuse.spec.induced import induced_prior
from bayesfuse.spec.priors import Normal, Prior
from bayesfuse.spec.regression import Regression
from bayesfuse.studies.bayes_factors.design import Replicate, Study
from bayesfuse.trials.record import Trials

# A pair holds a diagnostic of the posterior with the case as H1, and of that with it as H2.
type Values = dict[str, float | tuple[float, float]]


def evaluate(study: Study, replicate: Replicate) -> tuple[Replicate, Values]:
    h1, h2, seed = study.simulate(replicate)
    is_h1 = np.repeat([True, False], replicate.counts)
    spec = Spec("linear", _prior(study), "design", random_state=seed)
    regression = Regression.build(Trials(np.append(h1, h2)[:, None], is_h1, ("score",)), spec)
    case = np.array([[replicate.case]], dtype=float)
    [plugin] = plugin_fits(regression)
    values: Values = {
        "log10_bf_true": float(bf_true(replicate.case, h1, h2, study.sigma, study.prior_means, study.nu).log10),
        "log10_lr_plugin": np.nan if plugin is None else plugin.llr(case)[0] / LN10,
    }
    if study.prior == "normal":
        form = regression.form
        llr, error = fit_line(regression).llr(case, form.strata.place(None, 1), form.log_case_odds("design"))
        values |= {"log10_bf_exact": llr[0] / LN10, "log10_bf_exact_error": error[0] / LN10}
    if study.sampler == "pymc":
        values |= _from_draws(study, regression, replicate.case)
    return replicate, values


def _prior(study: Study) -> Prior:
    if study.prior == "induced":
        return induced_prior(study.sigma, study.prior_means, study.nu)
    return Normal(study.prior_sd)


def _from_draws(study: Study, regression: Regression, case: float) -> Values:
    # The exact study does without PyMC and ArviZ, which are slow to import.
    from bayesfuse.sampling.case_draws import CaseDraws
    from bayesfuse.sampling.estimates import bf1, bf2
    from bayesfuse.sampling.route import sample_augmented

    row = CaseRow.of(regression, np.array([case], dtype=float))
    traces = sample_augmented(regression, row, draws=study.draws, accelerate=study.accelerate, cores=1, progress=False)
    h1, h2 = CaseDraws(traces[0], "H1"), CaseDraws(traces[1], "H2")
    values: Values = {
        "r_hat": (h1.r_hat_and_ess[0], h2.r_hat_and_ess[0]),
        "ess": (h1.r_hat_and_ess[1], h2.r_hat_and_ess[1]),
        "divergences": (h1.divergences or 0, h2.divergences or 0),
    }
    for name, estimate in (("bf1", bf1(h1, h2)), ("bf2", bf2(h2))):
        values |= {
            f"log10_{name}": estimate.log10,
            f"log10_{name}_error": estimate.error,
            f"{name}_pareto_k": estimate.pareto_k,
            f"{name}_reliable": estimate.reliable,
        }
    return values
