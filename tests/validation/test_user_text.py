"""Control characters reach no page, and names in any script can be drawn."""

import re

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.plots.style import new_figure
from bayesfuse.validation import assess_case, read_validation

HOSTILE = "a\x1b[2J\x00\u202eb"


@pytest.mark.filterwarnings("error")
def test_both_reports(tmp_path):
    is_h1, names = np.arange(200) % 2, ["声纹", f"चेहरा{HOSTILE}"]
    table = pd.DataFrame(np.random.default_rng(0).normal(is_h1[:, None] * [2, 1]), columns=names)
    table["部屋"] = np.repeat(["조용한", HOSTILE], 100)
    validation = bf.validate(table, is_h1, conditions="部屋", population=HOSTILE, folds=2, resamples=100)
    bf.reports.write_validation(validation, tmp_path)
    case = assess_case(validation.model, table.tail(1), read_validation(tmp_path, validation.model))
    bf.reports.write_case(case, bf.reports.Propositions(HOSTILE, "caf\udce9"), tmp_path / "case.html", annex=True)
    for name in ("report.html", "case.html"):
        page = (tmp_path / name).read_text("utf-8")
        assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", page)
        assert r"a\x1b[2J\x00\u202eb" in page
        assert "声纹" in page


@pytest.mark.filterwarnings("error")
def test_a_character_is_drawn_from_another_font_or_spelt_out(tmp_path):
    # matplotlib ships the first in its STIX fonts but not in its own, and no font has the second.
    figure = new_figure()
    drawing = bf.plots.det([0, 0, 1, 1], {"\u23b0": [0, 2, 1, 3], "\U000efffd": [1, 2, 0, 3]}, ax=figure.add_subplot())
    figure.savefig(tmp_path / "det.png")
    assert [text.get_text().partition(":")[0] for text in drawing.ax.get_legend().texts] == ["\u23b0", r"\U000efffd"]
