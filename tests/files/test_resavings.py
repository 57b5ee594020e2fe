"""A table saved in another way gives the clean file's result, or a message that names the cause."""

import bz2
import csv
import gzip
import lzma
import tarfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bayesfuse import InputError, read_cases, read_trials
from bayesfuse.reading import text


def clean(table, **options):
    return table.to_csv(index=False, **options)


RESAVINGS = {
    "clean": clean,
    "tabs": lambda table: clean(table, sep="\t"),
    "spaces": lambda table: clean(table, sep=" "),
    "aligned": lambda table: table.to_string(index=False),
    "bars": lambda table: clean(table, sep="|"),
    "semicolons": lambda table: clean(table, sep=";"),
    "semicolons and decimal commas": lambda table: clean(table, sep=";", decimal=","),
    "tabs and decimal commas": lambda table: clean(table, sep="\t", decimal=","),
    "spaces and decimal commas": lambda table: clean(table, sep=" ", decimal=","),
    "quoted decimal commas": lambda table: clean(table, decimal=","),
    "all quoted": lambda table: clean(table, quoting=csv.QUOTE_ALL),
    "quoted after spaces": lambda table: clean(table, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "byte-order mark": lambda table: "\ufeff" + clean(table),
    "CRLF": lambda table: clean(table, lineterminator="\r\n"),
    "CR": lambda table: clean(table, lineterminator="\r"),
    "no last newline": lambda table: clean(table).rstrip(),
    "blank lines": lambda table: "\n" + clean(table).replace("\n", "\n\n  \n"),
    "empty rows": lambda table: ",,,,\n" + clean(table).replace("\ne3", "\n,,,,\ne3") + ",,,,\n",
    "title": lambda table: "Scores of run 3, March 2024\n\n" + clean(table),
    "padded title": lambda table: "Scores,,,,\nYear,,,2024,\n,,,,\n" + clean(table),
    "title over spaces": lambda table: "Scores of run 3 (final)\n" + clean(table, sep=" "),
    "separator hint": lambda table: "sep=;\n" + clean(table, sep=";"),
    "header as comment": lambda table: "# made on Monday\n# " + clean(table, sep=" "),
    "stray spaces": lambda table: clean(table).replace(",", " , ").replace("\n", " \n"),
    "trailing separator": lambda table: clean(table).replace("\n", ",\n"),
    "trailing separator below the header": lambda table: clean(table).replace("\n", ",\n").replace(",\n", "\n", 1),
    "labels headed by a label": lambda table: clean(table.iloc[:, 2:]).replace("label", "target"),
    "upper case": lambda table: clean(table).upper(),
    "mixed-case labels": lambda table: clean(table).replace(",target", ",Target", 5),
    "typographic minus": lambda table: clean(table).replace("-", "−"),
    "plus signs": lambda table: clean(table, float_format="%+.4f"),
    "exponents": lambda table: clean(table, float_format="%.6E"),
    "pandas index": lambda table: table.to_csv(),
    "R row names": lambda table: table.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "R row names, commas": lambda table: table.set_axis(table.index.map(str)).to_csv(
        index_label=False, quoting=csv.QUOTE_NONNUMERIC
    ),
    "some trailing separators": lambda table: clean(table).replace("\ne3", ",,\ne3"),
    "remarks like decimals": lambda table: clean(table.assign(row="1,5", index="2,5")),
    "JSON lines": lambda table: table.to_json(orient="records", lines=True),
    "remarks on two lines": lambda table: clean(table.assign(remarks='seen,\n"twice"')),
    "gzip": lambda table: gzip.compress(clean(table).encode()),
}


def assert_reads_as(found, table):
    assert [name.lower() for name in found.systems] == ["face", "finger"]
    np.testing.assert_array_equal(found.matrix, table[["face", "finger"]])
    np.testing.assert_array_equal(found.is_h1, table["label"] == "target")


@pytest.mark.parametrize("name", RESAVINGS)
def test_resaving_gives_the_clean_result(name, table, write):
    path = write(RESAVINGS[name](table))
    assert_reads_as(read_trials(path), table)
    np.testing.assert_array_equal(read_cases(path, systems=["finger", "face"]).matrix, table[["finger", "face"]])


@pytest.mark.parametrize("name", ["clean", "blank lines", "aligned", "remarks on two lines"])
def test_blocks_may_end_anywhere(name, table, write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 333)
    assert_reads_as(read_trials(write(RESAVINGS[name](table))), table)


def test_parquet_and_xlsx(table, tmp_path):
    table.astype({"label": "category"}).sample(frac=1, random_state=0).sort_index().to_parquet(tmp_path / "t.parquet")
    table.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    assert_reads_as(read_trials(tmp_path / "t.parquet"), table)
    assert_reads_as(read_trials(tmp_path / "t.xlsx"), table)


def test_two_sheets_of_scores_need_a_choice(table, tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        table.assign(face=0.5).to_excel(book, sheet_name="Old", index=False)
        table.to_excel(book, sheet_name="New", index=False)
    with pytest.raises(InputError, match=r"sheet='Old'\n.*sheet='New'"):
        read_trials(path)
    assert_reads_as(read_trials(path, sheet="new"), table)


def test_a_remark_does_not_change_the_numbers_of_a_workbook(tmp_path):
    pd.DataFrame({"face": [1.234, 2], "pages": ["1,5", "2,5"]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert read_cases(tmp_path / "t.xlsx", systems=["face"]).matrix.tolist() == [[1.234], [2]]


def test_a_formula_without_its_result_is_not_a_missing_score(tmp_path):
    book = openpyxl.Workbook()
    for row in (["label", "score"], [1, 0.5], [0, "=B2/2"], [0, 0.1]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="B3 is a formula"):
        read_trials(tmp_path / "t.xlsx")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(encoding, table, write):
    path = write(clean(table.assign(enrol="Zoë")).encode(encoding))
    with pytest.raises(InputError, match="encoding="):
        read_trials(path)
    assert set(read_trials(path, encoding=encoding).frame["enrol"]) == {"Zoë"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("label,a\n", "no rows"),
        ("label,a\n1,0.5\n\n0,0.2x\n0,0.1\n", r"scores.csv, line 4, column 'a': '0.2x'"),
        ("Title\nlabel,a\n1,O.5\n0,0.2\n0,0.1\n", r"line 3, column 'a': 'O.5'"),
        ('label,a,b\n1,0.5,"x\ny"\n0,?,z\n0,0.1,z\n', r"line 4, column 'a'"),
        ("label,a,b\n1,3,0.5\n0,1,0.2\n0,l,0.1\n", r"line 4, column 'a': 'l'"),
        ("label,a,b\n1,0.5 dB,0.5\n0,0.1 dB,0.2\n", r"line 2, column 'a'"),
        ("label,a,b\n1,0.5,1.5\n0,0.2,2.5\n0,0.3,2.5\n0,0.1", "line 5 has 2 cells"),
        ("label,a\n1,0.5\n0,0,2\n0,0.1\n1,0.7\n", "line 3 has 3 cells"),
        ("label,a\n1,0,5\n0,0,2\n0,0,1\n", "line 2 has 3 cells"),
        ('label,a,b\n1,0.5,x\n0,0.1,y\n1,0.6,x\n0,0.2,"z\n1,0.7,x\n', "line 5 has a stray or unclosed"),
        ("label;a\n1;0,5\n0;1.234\n0;0,1\n", r"line 3.*decimal mark ','"),
        ('label,a\n1,"1,234"\n0,987\n', "decimal="),
        ("label;a\n1;1.234\n0;987\n", "decimal="),
        ("label,a,a\n1,0.5,0.1\n0,0.1,0.2\n", "more than one column named 'a'"),
        ("label,a\n1,0.5\n,0.1\n0,0.2\n", "line 3: no label"),
        ("label,a\nsame,0.5\nsame,0.4\nsane,0.1\ndifferent,0.2\ndifferent,0.3\n", r"'sane', is in .*line 4"),
        ("label,a\n1,0.5\n1,0.1\n", "Both H1 and H2"),
        ("label,a\nKM,0.5\nKNM,0.1\n", "positive="),
        ("is_impostor,a\n0,0.5\n1,0.1\n", "positive="),
        ("truth,decision,a\n1,1,0.5\n0,1,0.1\n0,0,0.2\n", "(?s)'truth', 'decision'.*label="),
        ("sex,type,a\n1,KM,0.5\n0,KM,0.4\n0,KNM,0.1\n", "(?s)'sex', 'type'.*label="),
        ("id,label,a\nx,1,0.5\ny,0,0.1\nTotal,1,0.6\n", "line 4 is a row of totals"),
        (gzip.compress(b"label,a\n" + b"1,0.5\n0,0.25\n" * 50, mtime=0)[:-12], "truncated"),
        ('label,a\n1,"0.5"1\n0,0.1\n', "line 2 has a stray"),
        ("id,a\nA,0,5\nB,1,2\nC,1,3\n", "line 2 has 3 cells"),
        ('{"label": 1, "a": 0.5}\n{"label": 0, "a": \n', "line 2 is not one JSON object"),
        (gzip.compress(tarfile.TarInfo("scores.txt").tobuf(), mtime=0), "is an archive"),
        (lzma.compress(b"label,a\n1,2\n")[:-20], "truncated"),
        (bz2.compress(b"RDX3\nX\n"), "an R file. Save it as CSV"),
        (b"PK\x03\x04 and no more", "not a readable xlsx"),
        (b"PAR1 and no more", "not a readable Parquet"),
        (b"\x89HDF and no more", "not a BOSARIS or SIDEKIT"),
    ],
)
def test_a_fault_is_named(content, message, write):
    with pytest.raises(InputError, match=message):
        read_trials(write(content))


def test_an_infinite_score_is_named_if_none_is_wanted(write):
    with pytest.raises(InputError, match="line 2, column 'a': the score is infinite"):
        read_trials(write("label,a\n1,inf\n0,0.1\n"), infinite=False)


def test_options_settle_what_a_file_leaves_open(write):
    assert read_trials(write("label;a\n1;1.234\n0;987\n"), decimal=".").matrix[0, 0] == 1.234
    assert read_trials(write("label;a\n1;1,234\n0;2\n")).matrix[0, 0] == 1.234
    assert list(read_trials(write("type,a\nKM,0.5\nKNM,0.1\n"), positive="km").is_h1) == [True, False]
    assert read_trials(write("label,a\n1,inf\n0,-inf\n"), infinite=True, scores="a").matrix.tolist() == [
        [np.inf],
        [-np.inf],
    ]
    three = write("kind,a\ntarget,0.5\nspoof,0.4\nnontarget,0.1\n")
    assert read_trials(three, label="kind", positive="target", negative="nontarget").matrix.tolist() == [
        [0.5],
        [0.1],
    ]


def test_every_way_to_say_missing(write):
    path = write("label,a\n1,0.5\n0,\n0,NaN\n0,NA\n1,-9999.0\n1,FTE\n0,-inf\n0,0.1\n")
    found = read_trials(path, missing=[-9999, "fte", "-inf"])
    np.testing.assert_array_equal(found.matrix[:, 0], [0.5, *[np.nan] * 6, 0.1])


@pytest.mark.parametrize("content", ["a\n0.5\n\n0.1\n\n", 'a\n0.5\n""\n0.1\n', "a,b\n0.5,1\n,\n0.1,2\n"])
def test_a_case_with_no_scores_and_no_id_keeps_its_row(content, write):
    np.testing.assert_array_equal(read_cases(write(content)).matrix[:, 0], [0.5, np.nan, 0.1])
