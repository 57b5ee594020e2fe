import numpy as np
import pandas as pd
import pytest
from scipy.special import log_expit, logsumexp

from bayesfuse.spec.regression import Regression


@pytest.fixture(scope="session")
def table(simulated_data):
    """A simulated table's scores and labels."""

    def read(name):
        frame = pd.read_csv(simulated_data / f"{name}.csv")
        return frame.drop(columns="label"), frame["label"]

    return read


@pytest.fixture(scope="session")
def regression(table):
    def build(name, class_weights=(1.0, 1.0), unit=1.0, origin=0.0):
        scores, labels = table(name)
        values = scores.to_numpy() * unit + origin
        return Regression.standardise(values, labels.to_numpy() == 1, tuple(scores), class_weights)

    return build


@pytest.fixture(scope="session")
def summed_log10_bf():
    """E[ζ] / E[1 − ζ] / r for one system, summed over raw coefficients with these log prior weights."""

    def total(regression, case, betas, log_prior, log_case_odds=0.0):
        log_odds = betas[:, :1] + betas[:, 1:] * regression.scores.T + regression.offset
        weights = log_prior + log_expit(np.where(regression.is_h1, log_odds, -log_odds)) @ regression.row_weights
        own = betas @ [1, case] + log_case_odds
        llr = logsumexp(weights + log_expit(own)) - logsumexp(weights + log_expit(-own)) - log_case_odds
        return llr / np.log(10)

    return total
