"""The same six trials in every toolkit's layout."""

import h5py
import numpy as np
import pytest

from bayesfuse import InputError, read_cases, read_trials

TRIALS = [
    ("007", "007", 2.5),
    ("007", "NA", -1.25),
    ("007", "7", 0.5),
    ("NA", "NA", 3.0),
    ("NA", "007", -0.75),
    ("NA", "7", 1e-3),
]
EXPECTED = sorted((score, enrol == test) for enrol, test, score in TRIALS)
NIST = "modelid\tsegmentid\tside\t"


def lines(pattern, header="", reverse=False):
    rows = []
    for enrol, test, score in TRIALS:
        same = enrol == test
        labels = {
            "word": ["nontarget", "target"],
            "bit": [0, 1],
            "sign": [-1, 1],
            "live": ["spoof", "bonafide"],
        }
        rows.append(pattern.format(e=enrol, t=test, s=score, **{name: pair[same] for name, pair in labels.items()}))
    return header + "\n".join(rows[:: -1 if reverse else 1]) + "\n"


def pairs(found):
    return sorted(zip(found.matrix[:, 0], found.is_h1, strict=True))


@pytest.mark.parametrize(
    ("scores", "key"),
    [
        (lines("{e} {t} {s}"), lines("{e} {t} {word}", reverse=True)),
        (lines("{e}\t{t}\t{s}"), lines("{e} {t} {word} M room2", reverse=True)),
        (lines("{s} {e}/a {t}/b"), lines("{bit} {e}/a {t}/b", reverse=True)),
        (lines("{e}/a {t}/b {s}"), lines("{bit} {e}/a {t}/b", reverse=True)),
        (
            lines("{e}\t{t}\ta\t{s}", NIST + "LLR\n"),
            lines("{e}\t{t}\ta\t{word}\t3", NIST + "targettype\tphones\n", True),
        ),
        (lines("{e} {t} {s}"), lines("{e}\t{t}\ta\t{word}", NIST + "targettype\n", True)),
        (lines("{e}\t{t}\ta\t{s}", NIST + "LLR\n"), lines("{e} {t} {word}", reverse=True)),
        (lines("u{e}{t}x {s}"), lines("spk u{e}{t}x - A01 {live}", reverse=True)),
        (lines("u{e}{t}x {s}"), lines("spk u{e}{t}x bonafide {word}", reverse=True)),
        (lines("{t},{s},{e}", "probe,score,enrol\n"), lines("{e} {t} {word}", reverse=True)),
        (lines("{t},{s},{e}", "b,score,a\n"), lines("{e},{t},{bit}", "A,B,label\n", True)),
        (lines("u{e}{t} A01 {live} {s}"), None),
        # ASVspoof 2021 (LA, PA, DF) and 5: detectors, then speaker verification.
        (lines("u{e}{t}x {s}"), lines("spk u{e}{t}x alaw ita_tx A07 {live} notrim eval", reverse=True)),
        (lines("u{e}{t}x {s}"), lines("spk u{e}{t}x R3 M3 d4 r1 m1 s4 c4 {live} notrim eval", reverse=True)),
        (lines("u{e}{t}x {s}"), lines("spk u{e}{t}x nocodec vcc2020 A14 {live} notrim eval unknown - - - -")),
        (lines("u{e}{t}x\t{s}", "filename\tcm-score\n"), lines("spk u{e}{t}x F - - - AC2 A08 {live} -", reverse=True)),
        (lines("{e} u{t} {s}"), lines("{e} u{t} alaw ita_tx bonafide {word} notrim eval", reverse=True)),
        (lines("{e} u{t} {s}"), lines("{e} u{t} F bonafide {word}", reverse=True)),
        (
            lines("{e}\tu{t}\t-\t-\t{s}", "spk\tfilename\tcm-score\tasv-score\tsasv-score\n"),
            lines("{e} u{t} F bonafide {word}", reverse=True),
        ),
        (lines("bonafide {word} {s}"), None),
        (lines("{e} u{t} bonafide {word} {s}"), None),  # SASV 2022
        (lines("k{e}{t},{t},{e},{s}", "probe_key,probe_subject_id,bio_ref_subject_id,score\n"), None),
        (lines("{e} {t} {s} {word}"), None),
        (lines("{e} {t} {bit} {s}"), None),
        (lines("{e} {t} file {s}"), None),
        (lines("{e} model {t} file {s}"), None),
        (lines("{sign} {s}"), None),
        (lines("{s},{bit}"), None),
        (",007,NA,7\n007,2.5,-1.25,0.5\nNA,-0.75,3,0.001\n", None),
        ("id;007;NA;7;\n007;2,5;-1,25;0,5;\n;;;;\nNA;-0,75;3;0,001;\n", None),
    ],
)
def test_layout(scores, key, write):
    assert pairs(read_trials(write(scores, "a.txt"), key=key and write(key, "key"))) == EXPECTED


def test_matrix_with_numbers_for_ids(write):
    found = read_trials(write(",1,2,3\n3,0.1,0.2,0.9\n1,0.8,0.3,0.4\n2,0.5,0.7,0.6\n"))
    assert sorted(found.matrix[found.is_h1, 0]) == [0.7, 0.8, 0.9]


def test_matrix_of_models_by_segments(write):
    matrix, key = write(",x,y\na,0.9,0.1\nb,0.2,0.8\n"), write("b x nontarget\na x target\n", "key")
    assert pairs(read_trials(matrix, key=key, layout="matrix")) == [(0.2, False), (0.9, True)]


@pytest.mark.parametrize("pattern", ["{}", " {}", "a b {}", "a,{}"])
def test_two_lists(pattern, write):
    h1, h2 = ("\n".join(pattern.format(score) for score, same in EXPECTED if same == side) for side in (True, False))
    assert pairs(read_trials(h1=write(h1, "h1"), h2=write(h2, "h2"))) == EXPECTED


def test_lists_with_decimal_commas_are_not_two_columns(write):
    h1, h2 = write("2,5\n3,25\n", "h1"), write("-0,5\n1,5\n", "h2")
    with pytest.raises(InputError, match="decimal="):
        read_trials(h1=h1, h2=h2)
    assert list(read_trials(h1=h1, h2=h2, decimal=",").matrix[:, 0]) == [2.5, 3.25, -0.5, 1.5]


@pytest.mark.parametrize("first", ["0.57x", "#DIV/0!"])
def test_a_bad_first_score_is_not_a_heading(first, write):
    with pytest.raises(InputError, match="h2, line 1"):
        read_trials(h1=write("2.5\n", "h1"), h2=write(f"{first}\n0.1\n0.2\n0.3\n", "h2"))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("ids", [("ID/row_ids", "ID/column_ids"), ("modelset", "segset")])
def test_bosaris_and_sidekit(ids, transposed, tmp_path):
    contents = {
        "scores.h5": {"scores": [[2.5, -1.25, 0.5], [-0.75, 3, 1e-3]], "score_mask": [[1, 1, 1], [1, 1, 0]]},
        "key.h5": {"trial_mask": [[1, -1, 0], [-1, 1, 0]]},
    }
    for name, matrices in contents.items():
        with h5py.File(tmp_path / name, "w") as file:
            file[ids[0]], file[ids[1]] = (
                np.bytes_(["007", "NA"]),
                np.bytes_(["007", "NA", "7"]),
            )
            file.update({part: np.transpose(cells) if transposed else cells for part, cells in matrices.items()})
    found = read_trials(tmp_path / "scores.h5", key=tmp_path / "key.h5")
    assert pairs(found) == [(-1.25, False), (-0.75, False), (2.5, True), (3, True)]


def test_an_ambiguous_layout_names_its_candidates(write):
    path = write("11 12 40\n13 14 7\n15 16 9\n")
    with pytest.raises(InputError, match=r"layout='kaldi'\n.*layout='voxceleb'"):
        read_cases(path)
    assert list(read_cases(path, layout="kaldi").matrix[:, 0]) == [40, 7, 9]
    assert list(read_cases(path, layout="voxceleb").matrix[:, 0]) == [11, 13, 15]


def test_a_key_is_never_fitted_as_scores(write):
    key = write(lines("{bit} {e}/a {t}/b"), "key")
    with pytest.raises(InputError, match="repeats the label"):
        read_trials(key, key=key)
    with pytest.raises(InputError, match="looks like a key"):
        read_trials(write("12 a target\n13 b nontarget\n"))
