"""The saved model."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesfuse as bf
from bayesfuse.shapes.linear import Line
from bayesfuse.spec import Spec

SAVED = Path(__file__).parents[1] / "saved"
VERSION_1 = SAVED / "model_v1.nc"
CASES = [[0.6, 2.0], [0.45, 0.1], [np.nan, 2.0], [np.nan, np.nan]]


@pytest.fixture(scope="module")
def plain(read):
    table = read("plain")
    return bf.Fusion().fit(table[["face", "voice"]], table.label)


def assert_is_the_kept_model(model):
    trials = model.trials
    np.testing.assert_array_equal(trials.scores.T, [[2, 1.5, 0.25, 0.5, -1, 0], [9, np.nan, 3, 4, 2, 5]])
    assert trials.is_h1.tolist() == [True] * 3 + [False] * 3
    assert trials.sources.T.tolist() == [[0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0]]
    assert trials.systems == ("face", "doigt é")
    prior = bf.StudentT(df=4, scale=(5, 2, 3))
    assert model.spec == Spec(
        Line(), prior, "design", {"doigt é": "log"}, (-9999,), random_state=7, design_effect="pooled"
    )
    assert (model.labels, model.named) == (("same", "different"), True)
    # The file holds no draws. These are release 0.1's values, which had Monte Carlo errors of 0.010 and 0.001.
    found = model.value([[1.8, 8], [0, -9999]])
    assert (np.abs(found.llr - np.log(10) * np.array([0.5144827, -0.3872138])) <= found.error).all()
    assert model.fingerprint() == "17ca281f9c461c47f0fae62df8d4d6d3b968f721779966fb502b37c710b1606f"


def test_format_1_opens_as_the_linear_model_that_it_was_and_saves_again(tmp_path):
    assert_is_the_kept_model(bf.load(VERSION_1).model_)
    bf.load(VERSION_1).save(tmp_path / "model.nc")
    assert_is_the_kept_model(bf.load(tmp_path / "model.nc").model_)


def test_format_2_opens_whole_with_the_values_that_it_was_saved_with():
    """Its short chains give other values than a new fit would."""
    fusion = bf.load(SAVED / "model_v2.nc")
    cases = {"voice": [2, -0.5, np.nan], "site": ["a", "b", "a"], "length": [1, 1.5, 2]}
    assert fusion.log10_bf(cases) == pytest.approx([0.7246765, -0.8420597, -0.05927], abs=1e-6)
    assert fusion.model_.fingerprint() == "5bc026422cad1dba4167672493f1350fbf13d80ef14c223cfd27d0af59e190d0"
    assert fusion.model_.kind_shares == pytest.approx({"other": 0.9, "spoof": 0.1})


def test_xarray_opens_it(plain, read, tmp_path):
    plain.save(tmp_path / "model.nc")
    with xr.open_dataset(tmp_path / "model.nc") as saved:
        assert saved["score"].sel(system="face").values.tolist() == read("plain").face.tolist()
        assert (saved.format_version, saved.bayesfuse_version) == (4, bf.__version__)


@pytest.mark.parametrize("trials", [True, False])
def test_loading_fits_nothing(plain, tmp_path, monkeypatch, trials):
    expected = plain.evidence(CASES)
    plain.save(tmp_path / "model.nc", trials=trials)
    monkeypatch.delattr("bayesfuse.shapes.regression.fit_posterior")
    loaded = bf.load(tmp_path / "model.nc")
    pd.testing.assert_frame_equal(loaded.evidence(CASES), expected, check_exact=True)
    pd.testing.assert_frame_equal(loaded.weights(), plain.weights(), check_exact=True)
    assert (loaded.model_.notes(), loaded.model_.checksums) == (plain.model_.notes(), plain.model_.checksums)


def test_without_trials_it_holds_only_quantiles_and_refuses_what_needs_more(read, command):
    assert command("fit @plain.csv --no-trials -o model.nc")[0] == 0
    content, scores = Path("model.nc").read_bytes(), read("plain").face.unique()
    shown = [score for score in scores if score.tobytes() in content or f" {score},".encode() in content]
    assert len(shown) <= 14
    model = bf.load("model.nc")
    assert model.log10_bf([-0.0, np.nan])[0] < 0
    for needs_trials in (model.pymc_model, model.sample, lambda: model.sample_augmented(CASES[0])):
        with pytest.raises(bf.InputError, match="saved without"):
            needs_trials()
    status, _, said = command("fit @plain.csv --no-trials --shape linear -o linear.nc")
    assert (status, Path("linear.nc").exists()) == (2, False)
    assert "cannot be saved without" in said


def test_opening_it_for_writing_keeps_its_checksum_and_changing_it_does_not(plain, tmp_path):
    plain.save(path := tmp_path / "model.nc")
    h5py.File(path, "r+").close()
    assert bf.load(path).evidence(CASES).equals(plain.evidence(CASES))
    with h5py.File(path, "r+") as file:
        file["score"][0, 0] += 1
    with pytest.raises(bf.InputError, match="checksum does not match"):
        bf.load(path)


def test_a_student_t_prior_is_saved_with_its_draws(read, tmp_path, monkeypatch):
    table = read("plain")
    model = bf.Fusion(bf.StudentT(df=3)).fit(table[["face", "voice"]], table.label)
    model.save(tmp_path / "model.nc", trials=False)
    monkeypatch.delattr("bayesfuse.shapes.regression.fit_posterior")
    assert bf.load(tmp_path / "model.nc").evidence(CASES).equals(model.evidence(CASES))


def test_any_flipped_bit_is_refused(plain, tmp_path):
    plain.save(path := tmp_path / "model.nc")
    content = path.read_bytes()
    for place in [*np.linspace(0, len(content) - 1, 100).astype(int), *range(-50, 0, 3)]:
        damaged = bytearray(content)
        damaged[place] ^= 4
        path.write_bytes(damaged)
        with pytest.raises(bf.InputError, match=r"model\.nc is truncated or damaged"):
            bf.load(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: saved[: len(saved) // 2], "truncated"),
        (lambda saved: saved.replace(np.array([2.0, 9.0]).tobytes(), np.array([3.0, 9.0]).tobytes()), "damaged"),
        (lambda saved: b"label,score\n", "not a bayesfuse model"),
    ],
)
def test_a_damaged_file_of_format_1_is_refused_by_name(damage, message, tmp_path):
    (tmp_path / "bad.nc").write_bytes(damage(VERSION_1.read_bytes()))
    with pytest.raises(bf.InputError, match=f"bad.nc.*{message}"):
        bf.load(tmp_path / "bad.nc")


@pytest.mark.parametrize(
    ("attributes", "message"), [({"format_version": 5}, "newer format"), ({"format": "x"}, "not a bayesfuse")]
)
def test_another_format_is_refused_by_name(attributes, message, tmp_path):
    (path := tmp_path / "other.nc").write_bytes(VERSION_1.read_bytes())
    with h5py.File(path, "r+") as file:
        file.attrs.update(attributes)
    with pytest.raises(bf.InputError, match=f"other.nc.*{message}"):
        bf.load(path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device to write to")
def test_a_write_that_fails_is_a_plain_error(plain):
    with pytest.raises(bf.InputError, match="No space left"):
        plain.save("/dev/full")
