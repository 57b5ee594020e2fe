"""Files on which a reader could guess wrongly: counts, symmetric matrices, names with parts, spellings, comments."""

import json
import shlex
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.cli import app
from bayesfuse.writing.atomic import check_output


@pytest.fixture
def evaluate(simulated_data, monkeypatch, capsys):
    """Each system's results from a command, once the advice at these places in its questions has been followed."""
    monkeypatch.chdir(simulated_data / "inputs")

    def run(line, *choices):
        for choice in choices:
            with pytest.raises(bf.InputError) as question:
                app(["evaluate", *shlex.split(line)], standalone_mode=False)
            line += " " + str(question.value).splitlines()[1:][choice].rpartition(": ")[2]
        app(["evaluate", *shlex.split(line), "--json"], standalone_mode=False)
        return {each["system"]: each for each in json.loads(capsys.readouterr().out)["results"]}

    return run


@pytest.mark.parametrize(
    ("line", "choices", "eers"),
    [
        ("self_matrix.csv", [0], {"self_matrix": 0.07037}),
        ("--h1 two_sys_h1.txt --h2 two_sys_h2.txt", [-1], {"column3": 0.01613, "score": 0.19632}),
        ("pair_names.csv --label img_1=img_2", [0, 0], {"dist": 0.04444}),
        ("pair_names.csv", [0, 0], {"dist": 0.04444}),
        ("distances.csv", [0], {"dist": 0.04444}),
        ("distances.csv", [1], {"dist": 0.5}),
        ("lr_beside_counts.csv", [0], {"log10_lr": 0.06391}),
    ],
)
def test_advice_works_when_followed(evaluate, line, choices, eers):
    found = {name: each["eer_convex_hull"] for name, each in evaluate(line, *choices).items()}
    assert found == pytest.approx(eers, abs=1e-5)


def test_thresholds_are_in_the_columns_own_units(evaluate):
    points = evaluate("operating_point.csv --far 0.01 --far 0.001 --log-base 10")["score"]["thresholds"]
    assert [points[name]["frr"] for name in ("far=0.01", "far=0.001")] == [0.255, 0.53]
    assert [points[name]["threshold"] for name in ("far=0.01", "far=0.001")] == pytest.approx([2.226, 3.083], abs=0.01)
    point, table = evaluate("distances.csv --distances dist")["dist"]["thresholds"]["eer"], pd.read_csv("distances.csv")
    assert (table.dist[table.label == 0] < point["threshold"]).mean() == point["far"]


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_counts_and_capped_scores_are_systems(write, seed, independent):
    rng, is_h1 = np.random.default_rng(seed), np.arange(400) < 100
    rare, high = rng.choice([0.05, 0.3, 2]), rng.choice([6, 25])
    if seed % 2:
        scores = rng.poisson(np.where(is_h1, high, rare), (2, 400))
    else:
        scores = rng.normal(np.where(is_h1, 100 + high, 50), 15, (2, 400)).clip(0, 100).astype(int)
    text = pd.DataFrame({"alpha": scores[0], "beta": scores[1], "label": is_h1}).to_csv(index=False)
    found = bf.read_trials(write(text), independent=independent)
    assert (found.systems, found.sources) == (("alpha", "beta"), None)


@pytest.mark.parametrize("name", ["saturated", "slow_counts"])
def test_the_samples_of_counts_have_three_systems(simulated_data, name):
    assert len(bf.read_trials(simulated_data / "inputs" / f"{name}.csv").systems) == 3


def test_numbers_that_a_layout_takes_for_ids_are_named_and_can_be_given_back(write):
    rng = np.random.default_rng(0)
    path = write(
        "".join(
            f"{a} {b} {c} {'target' if k < 9 else 'nontarget'}\n"
            for k, (a, b, c) in enumerate(rng.integers(900, size=(30, 3)))
        )
    )
    notes = " ".join(bf.read_trials(path).notes)
    assert "'enrol' is not used as a score" in notes
    assert "'test' is not used as a score" in notes
    assert bf.read_trials(path, scores=["enrol", "test", "score"]).matrix.shape == (30, 3)


@pytest.mark.parametrize("form", ["whole", "upper", "rounded", "listed"])
def test_a_symmetric_matrix_has_each_pair_once(simulated_data, write, form):
    matrix = pd.read_csv(simulated_data / "inputs/self_matrix.csv", index_col=0)
    right = pd.read_csv(simulated_data / "inputs/self_matrix_right.csv")
    lower, options = np.tri(len(matrix), k=-1, dtype=bool), {"label": "enrol=test", "up_to": "_"}
    if form == "upper":
        matrix = matrix.mask(lower)
    elif form == "rounded":
        matrix = matrix.mask(lower, matrix.round(1))
    elif form == "listed":
        mates = right.query("label == 1")[["b", "a"]].to_csv(sep=" ", index=False, header=False)
        options = {"label": "listed", "key": write(mates, "mates.txt")}
    found = bf.read_trials(write(matrix.to_csv()), **options)
    assert (list(found.matrix[:, 0]), list(found.is_h1)) == (list(right.score), list(right.label == 1))
    assert found.sources.iloc[:, 0].nunique() == 10


@pytest.mark.parametrize("form", ["noisy", "distance", "gap"])
def test_the_diagonal_is_asked_about_where_the_order_of_a_pair_matters(simulated_data, write, readings, form):
    matrix = pd.read_csv(simulated_data / "inputs/self_matrix.csv", index_col=0)
    others, noise = ~np.eye(len(matrix), dtype=bool), np.random.default_rng(0).normal(size=matrix.shape)
    if form == "noisy":
        matrix += 0.3 * matrix.to_numpy()[others].std() * noise + 10 * ~others
    else:
        matrix[:] = np.abs(noise) * others
        matrix.iloc[0, 0] = np.nan if form == "gap" else 0
    by_source, by_diagonal = readings(write(matrix.to_csv()))
    assert list(by_source.matrix[:, 0]) == pytest.approx(matrix.to_numpy()[others])
    assert (by_source.is_h1.sum(), by_diagonal.is_h1.sum()) == (120, 40)


def test_two_samples_of_each_source_have_their_h1_trials_on_the_diagonal(write):
    names, scores = [f"p{k}" for k in range(30)], np.random.default_rng(0).normal(9 * np.eye(30))
    found = bf.read_trials(write(pd.DataFrame(scores, names, names).to_csv()))
    assert list(found.is_h1) == list(np.eye(30).ravel())


def test_names_can_be_compared_up_to_their_last_mark(write):
    text = "a,b,score\nAl_Li_1,Al_Li_2,0.9\nAl_Li_1,Al_Wu_1,0.2\nAl_Wu_1,Al_Wu_3,0.8\nAl_Wu_1,Bo_Wu_1,0.1\n"
    assert list(bf.read_trials(write(text), label="a=b", up_to="last_", independent=True).is_h1) == [1, 0, 1, 0]


@pytest.mark.parametrize("spell", [str.upper, " {}  ".format, lambda text: unicodedata.normalize("NFD", text)])
def test_categories_and_kinds_match_however_they_are_spelt(spell):
    rng, rows = np.random.default_rng(0), np.arange(240)
    labels = rows % 3 == 0
    table = pd.DataFrame({"score": rng.normal(2 * labels), "line": np.where(rows % 2, "téléphone fixe", "studio")})
    kinds = pd.Series(np.where(rows % 5, "étranger", "frère"))
    clean = bf.Fusion(conditions="line").fit(table, labels, kinds=kinds)

    def untidy(column):
        return column.mask(rows % 7 == 0, column.map(spell))

    found = bf.Fusion(conditions="line").fit(table.assign(line=untidy(table.line)), labels, kinds=untidy(kinds))
    assert found.model_.fingerprint() == clean.model_.fingerprint()
    cases = table[:4].assign(line=table.line[:4].map(spell))
    assert np.array_equal(found.llr(cases, {spell("frère"): 0.9}), clean.llr(table[:4], {"frère": 0.9}))


def test_the_sample_of_mixed_case_has_two_categories(simulated_data):
    table = bf.read_trials(simulated_data / "inputs/cond_mixedcase.csv", conditions="channel")
    assert [name.lower() for name in table.context.channel.cat.categories] == ["phone", "studio"]


@pytest.mark.parametrize(
    "header",
    ["# asv_score cm sasv_label", "#asv_score cm sasv_label", "#asv_score,cm,sasv_label", "# asv_score,cm,sasv_label"],
)
def test_a_first_line_with_a_hash_may_be_a_header(write, header):
    rows = ["0.5 1.5 1", "0.1 1.1 0", "0.7 0.2 1", "0.3 0.4 0", "0.2 0.9 0"]
    found = bf.read_trials(
        write("\n".join([header, *(row.replace(" ", "," if "," in header else " ") for row in rows)]))
    )
    assert (found.systems, list(found.is_h1)) == (("asv_score", "cm"), [1, 0, 1, 0, 0])


def test_a_label_with_three_numbers_offers_both_kinds_of_h2(write, readings):
    text = "asv_score,sasv_label\n" + "".join(f"0.{k * 37 % 91 + 1},{k % 3}\n" for k in range(30))
    assert [table.trials.counts for table in readings(write(text))] == [(10, 20), (10, 10), (10, 10)]


def test_a_denied_folder_and_a_missing_drive_are_plain_errors(tmp_path, monkeypatch):
    def denied(*_, **__):
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch, pytest.raises(bf.InputError, match="Permission denied"):
        patch.setattr("os.open", denied)
        check_output(tmp_path / "out.csv")
    with monkeypatch.context() as patch, pytest.raises(bf.InputError, match="there is no drive"):
        patch.setattr(Path, "exists", lambda _: False)
        check_output(tmp_path / "out.csv")


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_failed_xlsx_write_prints_no_traceback(tmp_path):
    program = """
import gc, resource, pandas, bayesfuse
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
for rows in (60, 3000):
    try:
        bayesfuse.write_table(pandas.DataFrame({"llr": range(rows)}), "out.xlsx")
    except bayesfuse.InputError as error:
        print(error)
    gc.collect()
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert (done.stdout.count("Cannot write out.xlsx"), done.stderr, list(tmp_path.iterdir())) == (2, "", [])
