"""Other people's files give the figures published with them."""

import numpy as np
import pandas as pd
import pytest

from bayesfuse import metrics, read_trials
from bayesfuse.trials.outliers import refuse_failure_codes
from bayesfuse.trials.record import rows_from_zero


def cartridges(folder):
    return read_trials(h1=folder / "cartridge/LLR_KM.csv", h2=folder / "cartridge/LLR_KNM.csv")


def test_bssr1_matrices(shared_data):
    found = read_trials(*sorted((shared_data / "bssr1/matrices").iterdir()))
    assert found.trials.counts == (517, 517 * 516)
    rates = [100 * metrics.eer(found.is_h1, scores) for scores in found.matrix.T]
    assert rates == pytest.approx([4.321, 5.651, 8.351, 4.767], abs=5e-4)


@pytest.mark.parametrize(("negative", "rate"), [(["nontarget"], 1.63), (["nontarget", "spoof"], 23.83)])
def test_sasv(negative, rate, shared_data):
    found = read_trials(shared_data / "sasv/eval.csv.gz", label="kind", positive="target", negative=negative)
    assert 100 * metrics.eer(found.is_h1, found.scores["asv"], method="empirical") == pytest.approx(rate, abs=0.02)


def test_cartridges(shared_data):
    found = cartridges(shared_data)
    llr = found.matrix[:, 0] * np.log(10)
    assert found.trials.counts == (188, 477)
    figures = [measure(found.is_h1, llr) for measure in (metrics.cllr, metrics.min_cllr, metrics.eer)]
    assert figures == pytest.approx([0.6488, 0.4746, 0.1383], abs=5e-5)


@pytest.mark.parametrize(
    ("name", "rows", "systems", "sources"),
    [
        ("bssr1/train.csv", 5439, 4, "enrol probe"),
        ("glass/pairs.csv", 3320, 2, "item1 item2"),
        ("handwriting/train.csv.gz", 3936, 1, "writer1 writer2"),
        ("sre08/train.csv.gz", 29818, 1, "enrol_spk test_spk"),
        ("firearms/breech_face.csv", 1515, 2, "weapon1 weapon2"),
        ("pan20/scores.csv.gz", 14311, 13, "author1 author2"),
    ],
)
def test_tables_are_read_with_no_options(name, rows, systems, sources, shared_data):
    found = read_trials(shared_data / name)
    assert (found.label, found.matrix.shape, list(found.sources)) == ("label", (rows, systems), sources.split())


def test_deepface(shared_data):
    found = read_trials(shared_data / "deepface/face-recognition-pivot.csv")
    distances = found.scores["Facenet_cosine"]
    assert found.matrix.shape == (280, 11)
    assert distances[found.is_h1].max() < distances[~found.is_h1].min()


@pytest.mark.parametrize(
    ("name", "h1"), [("bob_2col", 21), ("bob_4col", 1), ("bob_5col", 7), ("asvspoof2019_cm_scores", 5)]
)
def test_score_samples(name, h1, shared_data):
    path = shared_data / f"formats/{name}.txt"
    found = read_trials(path)
    assert found.trials.counts == (h1, 40 - h1)
    np.testing.assert_array_equal(found.matrix[:, 0], np.loadtxt(path, usecols=-1))


@pytest.mark.parametrize(
    ("name", "ids", "label", "options"),
    [
        ("voxceleb1_trials", [1, 2], (0, "1"), {}),
        ("asvspoof2019_cm_protocol", [1], (4, "bonafide"), {}),
        (
            "asvspoof2019_asv_protocol",
            [0, 1],
            (3, "target"),
            {"positive": "target", "negative": ["nontarget", "spoof"]},
        ),
    ],
)
def test_key_samples(name, ids, label, options, shared_data, write):
    key = shared_data / f"formats/{name}.txt"
    rows = pd.read_csv(key, sep=" ", header=None, dtype=str)
    scores = rows[ids].assign(score=rows.index + 0.5)[::-1].to_csv(sep=" ", header=False, index=False)
    found = read_trials(write(scores), key=key, **options)
    np.testing.assert_array_equal(found.matrix[:, 0], rows.index + 0.5)
    np.testing.assert_array_equal(found.is_h1, rows[label[0]] == label[1])
    assert (found.sources is not None) == name.startswith("voxceleb")


def test_honest_tails_and_their_subsets_hold_no_failure_code(shared_data):
    names = ["bssr1/train.csv", "sasv/dev.csv.gz", "deepface/face-recognition-pivot.csv"]
    random = np.random.default_rng(0)
    for found in [cartridges(shared_data), *(read_trials(shared_data / name) for name in names)]:
        subsets = [
            np.concatenate([random.permutation(np.flatnonzero(side))[:size] for side in (found.is_h1, ~found.is_h1)])
            for size in [3, 10, 25, 100] * 10 + [None]
        ]
        for rows in subsets:
            trials = found.trials.take(rows)
            refuse_failure_codes(trials, trials.scores, rows_from_zero, lone=True)  # raises if it finds one
