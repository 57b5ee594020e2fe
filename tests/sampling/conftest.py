from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_expit, logsumexp

from bayesfuse import Fusion
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.record import Trials


@pytest.fixture(scope="session")
def table(simulated_data):
    """A simulated table's scores and labels."""

    def read(name):
        frame = pd.read_csv(simulated_data / f"{name}.csv")
        return frame.drop(columns="label"), frame["label"]

    return read


@pytest.fixture(scope="session")
def regression(table):
    """A linear regression of such a table, whose classes count for these shares of their trials."""

    def build(name, class_weights=(1.0, 1.0), unit=1.0, origin=0.0, **options):
        scores, labels = table(name)
        is_h1 = labels.to_numpy() == 1
        trials = Trials(scores.to_numpy() * unit + origin, is_h1, tuple(scores))
        plain = Regression.build(trials, Fusion(**{"shape": "linear"} | options).spec_for(()))
        counts = plain.form.counts * class_weights
        return replace(
            plain,
            form=replace(plain.form, counts=counts),
            weights=np.where(is_h1, *class_weights),
            offsets=np.full(len(is_h1), np.log(counts[0, 0] / counts[0, 1])),
        )

    return build


@pytest.fixture(scope="session")
def circumstances():
    """Two systems, whose worth varies with a channel and a duration; labels; kinds of H2; and shared sources."""
    rng = np.random.default_rng(0)
    labels, channel, duration = np.tile([1, 0, 0], 80), rng.choice(["mic", "tel"], 240), rng.uniform(1, 9, 240)
    kinds, sources = np.tile([None, "other", "spoof/replay"], 80), np.arange(240) // 12
    voice = rng.normal(labels * (1 + (channel == "mic")) * duration / 5 + rng.normal(0, 0.7, 20)[sources])
    frame = {"voice": voice, "face": np.exp(rng.normal(1.5 * labels)), "channel": channel, "duration": duration}
    return pd.DataFrame(frame), labels, kinds, sources


@pytest.fixture(scope="session")
def summed_log10_bf():
    """E[ζ] / E[1 − ζ] / r for one system, summed over raw coefficients with these log prior weights."""

    def total(regression, case, betas, log_prior, log_case_odds=0.0):
        log_odds = betas[:, :1] + betas[:, 1:] * regression.trials.scores.T + regression.offsets
        weights = log_prior + log_expit(np.where(regression.trials.is_h1, log_odds, -log_odds)) @ regression.weights
        own = betas @ [1, case] + log_case_odds
        llr = logsumexp(weights + log_expit(own)) - logsumexp(weights + log_expit(-own)) - log_case_odds
        return llr / np.log(10)

    return total
