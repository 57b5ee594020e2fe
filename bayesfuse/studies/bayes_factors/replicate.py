"""The values of evidence of one replicate."""

from dataclasses import replace

import numpy as np

from bayesfuse.logs import LN10
from bayesfuse.model import Model
from bayesfuse.model.parts import Part
from bayesfuse.studies.bayes_factors.design import Replicate, Study
from bayesfuse.trials.record import Cases, Trials

# A pair holds a diagnostic of the posterior with the case as H1, and of that with it as H2.
type Values = dict[str, float | tuple[float, float]]


def evaluate(study: Study, replicate: Replicate) -> tuple[Replicate, Values]:
    h1, h2, seed = study.simulate(replicate)
    is_h1, case = np.repeat([True, False], replicate.counts), Cases(np.array([replicate.case]))
    trials = Trials(np.concatenate([h1, h2]).reshape(len(is_h1), -1), is_h1, study.systems)
    model = Model(trials, replace(study.spec, random_state=seed))
    values: Values = {
        "log10_bf_true": study.bf_true(case.scores, h1, h2),
        "log10_lr_plugin": model.one_case(case).mixed(Part.plugin_llr)[0] / LN10,
    }
    if study.prior == "normal":
        valued = model.value(case)
        values |= {"log10_bf_exact": valued.llr[0] / LN10, "log10_bf_exact_error": valued.error[0] / LN10}
    if study.sampler == "pymc":
        values |= _from_draws(study, model, case)
    return replicate, values


def _from_draws(study: Study, model: Model, case: Cases) -> Values:
    # The exact study does without PyMC and ArviZ, which are slow to import.
    from bayesfuse.model.traces import sample_case
    from bayesfuse.sampling.case_draws import CaseDraws
    from bayesfuse.sampling.estimates import bf1, bf2

    traces = sample_case(model, case, draws=study.draws, accelerate=study.accelerate, cores=1, progress=False)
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
