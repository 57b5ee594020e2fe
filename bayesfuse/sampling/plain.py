"""NUTS on the graph of `pymc_model` as it stands."""

from bayesfuse.arrays import Floats
from bayesfuse.sampling.functions import COMPILING
from bayesfuse.sampling.graph import pymc_model
from bayesfuse.sampling.names import SCORES, SHARES, STRATA
from bayesfuse.sampling.nuts import compile_model, data_of
from bayesfuse.sampling.options import Run
from bayesfuse.sampling.records import Advance, CaseRow, Chains
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.strata import Placement


def sample_plain(regression: Regression, case: CaseRow | None, run: Run, advance: Advance) -> Chains:
    with COMPILING:
        model = pymc_model(regression, case)
        compiled, data = compile_model(model), data_of(model)
    # The variables of a curve or a network are strongly correlated, which a diagonal mass matrix cannot follow.
    variables, statistics = compiled.run(
        data, run, advance, "diag" if regression.spec.shape == "linear" else "low_rank"
    )

    def ratios(scores: Floats, placement: Placement, draws: slice) -> Floats:
        rows = {SCORES: scores, STRATA: placement.strata, SHARES: placement.shares}
        return compiled.ratios(data | rows, variables, draws)

    return Chains(variables, statistics, ratios, {"likelihood": "plain"}, model.named_vars_to_dims, model.coords)
