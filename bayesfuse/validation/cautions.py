"""What limits the worth of a validation."""

from collections.abc import Sequence

import numpy as np

from bayesfuse.text import all_true, first_few
from bayesfuse.trials.record import Trials
from bayesfuse.validation.intervals import MIN_UNITS, units

# With fewer sources (or trials) in a class, percentile intervals cover less often than they claim.
FEW_UNITS = 30


def cautions_on(trials: Trials, failed: Sequence[str], *, separated: bool, untested: bool) -> list[str]:
    """On the held-out trials. `failed` names the groups that do not meet the criteria.

    `untested` says that their calibration could not be tested.
    """
    cautions = []
    fewest = min(units(trials))
    if trials.sources is None:
        cautions.append("No sources were given, so the validation assumes independent trials.")
    elif trials.specific_source:
        cautions.append(_own_samples(trials))
    elif np.mean(np.not_equal(*trials.sources[trials.is_h1].T)) > 0.5:
        cautions.append(
            "H1 trials have two different sources. If these ids name samples, and not the people or objects "
            "that they came from, the held-out trials are not new to the model and the results are too good."
        )
    if fewest < FEW_UNITS:
        effect = "there are no intervals" if fewest < MIN_UNITS else "the intervals may be too narrow"
        unit = "trials" if trials.sources is None else "samples or sources" if trials.specific_source else "sources"
        cautions.append(f"One class has few {unit} ({fewest}), so {effect}.")
    further = {
        "The held-out classes do not overlap. Resampling cannot show errors that these trials lack, "
        "so the intervals of Cllr and the other costs may be too low.": separated,
        "Calibration was not tested: too few held-out trials lie where the classes overlap.": untested,
        f"The criteria are not met where {first_few(failed, 3, '; ')}.": failed,
    }
    return cautions + all_true(further)


def _own_samples(trials: Trials) -> str:
    assert trials.sources is not None
    sides = trials.sources[trials.is_h1]
    untied = (sides[:, 0] == sides[:, 1]).all() and len(np.unique(sides)) == len(sides)
    assumed = (
        "Each of its H1 trials is taken to rest on a new, independent sample of it. If trials reuse a sample, or the "
        "samples share an occasion, the results are too good."
        if untied
        else "Its named samples are taken to vary independently, as a case's would; each was held out whole."
    )
    return f"The trials are all about one specific source. {assumed}"
