"""`Fusion` as the calibrator in real lir pipelines."""

import numpy as np
import pandas as pd
import pytest
from lir import FeatureData, LLRData, metrics
from lir.algorithms.bayeserror import ELUBBounder
from lir.config.base import ConfigValue
from lir.config.transform import parse_module
from lir.lrsystems.score_based import ScoreBasedSystem
from lir.transform.distance import ManhattanDistance
from lir.transform.pairing import InstancePairing, SourcePairing
from lir.transform.pipeline import Pipeline

import bayesfuse as bf
from bayesfuse.estimator.lir import FusionCalibrator


def measurements(seed, sources=25):
    rng, ids = np.random.default_rng(seed), np.repeat(np.arange(sources), 2)
    return FeatureData(features=rng.normal(size=(sources, 3))[ids] + rng.normal(0, 0.3, (len(ids), 3)), source_ids=ids)


def test_a_score_based_system_gives_the_bayes_factors_of_its_pairs_and_sources():
    def system(*steps):
        return ScoreBasedSystem(None, SourcePairing(seed=0), Pipeline([("distance", ManhattanDistance()), *steps]))

    train, test = measurements(0), measurements(1)
    found = system(("calibrate", FusionCalibrator())).fit(train).apply(test)
    trials, cases = map(system().apply, (train, test))
    expected = bf.Fusion().fit(trials.features, trials.hypothesis, trials.source_ids).log10_bf(cases.features)
    np.testing.assert_allclose(found.llrs, expected)
    independent = bf.Fusion().fit(trials.features, trials.hypothesis).log10_bf(cases.features)
    assert independent.min() != pytest.approx(found.llrs.min(), abs=1e-6)
    assert np.array_equal(found.source_ids, cases.source_ids)
    assert metrics.cllr(found) == pytest.approx(bf.metrics.cllr(found.hypothesis, found.llrs * np.log(10)))
    assert metrics.cllr(found) < 0.5


def test_values_are_log10_ratios_whatever_the_training_odds_and_a_bounder_may_follow():
    labels = np.repeat([1, 0], [1000, 10_000])
    trials = FeatureData(features=np.random.default_rng(0).normal(labels[:, None] * [1.0, -1.0]), hypothesis=labels)
    cases = np.array([[0, 0], [0.5, -0.5], [2, -1], [4, -4]])
    pipeline = Pipeline([("fuse", FusionCalibrator(shape="linear")), ("bound", ELUBBounder())])
    found = pipeline.fit(trials).apply(FeatureData(features=cases))
    assert found.llrs[:3] == pytest.approx((cases[:3] @ [1, -1] - 1) / np.log(10), abs=0.08)
    assert found.llrs[3] == found.llr_upper_bound


def test_a_configuration_file_can_name_it_and_earlier_intervals_and_bounds_are_dropped(tmp_path):
    config = {"method": "bayesfuse.estimator.lir.FusionCalibrator", "shape": "linear"}
    calibrator = parse_module(ConfigValue.wrap([], config), tmp_path)
    labels = np.repeat([1, 0], 50)
    llrs = np.random.default_rng(0).normal(labels)
    trials = LLRData(features=llrs[:, None] + [0, -1, 1], hypothesis=labels, llr_upper_bound=9.0)
    found = calibrator.fit_apply(trials)
    assert found.llrs == pytest.approx(bf.Fusion(shape="linear").fit(llrs, labels).log10_bf(llrs))
    assert (found.has_intervals, found.llr_bounds) == (False, (None, None))


def test_conditions_are_fields_of_the_instances():
    labels, length = np.repeat([1, 0], 100), np.tile(["long", "short"], 100)
    scores = np.random.default_rng(0).normal(labels * np.where(length == "long", 3, 1))
    table = pd.DataFrame({"score": scores, "length": length})
    calibrator = FusionCalibrator(conditions="length", shape="linear")
    found = calibrator.fit_apply(FeatureData(features=scores, hypothesis=labels, length=length))
    assert found.llrs == pytest.approx(
        bf.Fusion(conditions="length", shape="linear").fit(table, labels).log10_bf(table)
    )
    with pytest.raises(bf.InputError, match="no field 'length'"):
        calibrator.apply(FeatureData(features=scores))
    with pytest.raises(bf.InputError, match="scores each pair"):
        calibrator.apply(SourcePairing().pair(measurements(0), 1, 1))


def test_after_pairing_a_field_has_a_value_for_each_side():
    def items(seed):
        plain, rng = measurements(seed), np.random.default_rng(seed)
        return plain.replace(device=rng.choice(["phone", "studio"], len(plain)), length=rng.uniform(1, 9, len(plain)))

    def system(*steps):
        return ScoreBasedSystem(None, InstancePairing(), Pipeline([("distance", ManhattanDistance()), *steps]))

    def table(pairs):
        device = [" + ".join(sorted(set(sides))) for sides in pairs.device]
        low, high = np.sort(pairs.length).T
        return pd.DataFrame({"distance": pairs.features[:, 0], "device": device, "low": low, "high": high})

    found = system(("calibrate", FusionCalibrator(conditions="device", quality="length"))).fit(items(0)).apply(items(1))
    trials, cases = (system().apply(items(seed)) for seed in (0, 1))
    expected = bf.Fusion(conditions="device", quality=["low", "high"])
    expected.fit(table(trials), trials.hypothesis, trials.source_ids)
    np.testing.assert_allclose(found.llrs, expected.log10_bf(table(cases)))
