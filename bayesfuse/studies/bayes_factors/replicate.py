"""The values of evidence of one replicate."""

from dataclasses import replace

import numpy as np

from bayesfuse.logs import LN10
from bayesfuse.model import Model
from bayesfuse.model.submodel import Explanation
from bayesfuse.sampling.records import CaseRow
from bayesfuse.spec.regression import Regression
from bayesfuse.studies.bayes_factors.design import Replicate, Study
from bayesfuse.trials.record import Cases, Trials

# A pair holds a diagnostic of the posterior with the case as H1, and of that with it as H2.
type ReplicateValues = dict[str, float | tuple[float, float]]


def evaluate(study: Study, replicate: Replicate) -> tuple[Replicate, ReplicateValues]:
    h1, h2, seed = study.simulate(replicate)
    is_h1 = np.repeat([True, False], replicate.counts)
    case = Cases(np.array([replicate.case]))
    trials = Trials(np.concatenate([h1, h2]).reshape(len(is_h1), -1), is_h1, study.systems)
    model = Model.of(trials, replace(study.spec, random_state=seed))
    # A prior function's own posterior takes a chain, and neither the plug-in ratio nor BF1 and BF2 need it.
    regression = model.regression(*model.submodel_keys())
    scores = model.screen(case).scores[:, np.isin(study.systems, regression.form.systems)]
    [plugin] = Explanation.of(regression).plugins
    values: ReplicateValues = {
        "log10_bf_true": study.bf_true(case.scores, h1, h2),
        "log10_lr_plugin": plugin.llr(scores)[0] / LN10 if plugin else np.nan,
    }
    if study.prior == "normal":
        valued = model.value(case)
        values |= {"log10_bf_exact": valued.llr[0] / LN10, "log10_bf_exact_error": valued.error[0] / LN10}
    if study.sampler == "pymc":
        values |= _from_draws(study, regression, CaseRow.of(regression, scores[0]))
    return replicate, values


def _from_draws(study: Study, regression: Regression, case: CaseRow) -> ReplicateValues:
    # The exact study does without PyMC and ArviZ, which are slow to import.
    from bayesfuse.sampling.case_draws import CaseDraws
    from bayesfuse.sampling.estimates import bf1, bf2
    from bayesfuse.sampling.route import sample_with_case

    options = {"draws": study.draws, "accelerate": study.accelerate, "cores": 1, "progress": False}
    traces = sample_with_case(regression, case, [True, False], **options)
    h1, h2 = CaseDraws(traces[0], "H1"), CaseDraws(traces[1], "H2")
    values: ReplicateValues = {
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
