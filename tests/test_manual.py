"""The code in the README, the manual and the docstrings runs, on simulated files of the names that it uses."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from bayesfuse.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```" in page.read_text("utf-8")]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("bayesfuse/**/*.py"))
    if ">>>" in path.read_text("utf-8")
]
# Long runs are made short. The commands that match ELSEWHERE have tests of their own.
SMALLER = {
    "reproduce bayes-factors": "reproduce bayes-factors --sizes 10,20 --replicates 3 --comparison-replicates 3 "
    "--cases 3 --n1 30 --n2 60 --jobs 1",
    "Study(": "Study(sizes=(10, 20), replicates=3, comparison_replicates=3, cases=(3.0,), ",
    "run_study(study)": "run_study(study, jobs=1)",
    '"narrow")': '"narrow", jobs=1)',
    "sample_augmented(case)": "sample_augmented(case, draws=2000)",
    "bf.simulated_fusion_scores()": "(table[::8] for table in bf.simulated_fusion_scores())",
    "bayesfuse validate ": "bayesfuse validate --scheme grouped --folds 3 --resamples 100 ",
    "validate(table": "validate(table, folds=3",
    "heldout_llr(table": "heldout_llr(table, folds=3",
}
ELSEWHERE = re.compile("bssr1/|sasv/|bayesfuse demo|reproduce fusion -o|--sampler pymc")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def trials(seed):
    rng, (first, second) = np.random.default_rng(seed), np.triu_indices(24)
    same = first == second
    return pd.DataFrame(
        {
            "enrol": [f"p{seed}x{number}" for number in first],
            "probe": [f"p{seed}x{number}" for number in second],
            "label": np.where(same, "target", "nontarget"),
            "face": rng.normal(0.5 + 0.15 * same, 0.1),
            "finger": rng.normal(30 + 15 * same, 10),
        }
    )


def write_files():
    """Those that the pages name. It gives the variables that they take for granted."""
    train, test = trials(0), trials(1)
    Path("eval").mkdir()
    for folder, table in (("", train), ("eval/", test)):
        for name, column in {"plda.txt": "face", "cosine.txt": "finger", "scores.txt": "llr"}.items():
            table.assign(llr=15 * (table.face - 0.575))[["enrol", "probe", column]].to_csv(
                folder + name, sep=" ", header=False, index=False
            )
    for name in ("trials", "trials.txt"):
        train[["enrol", "probe", "label"]].to_csv(name, sep=" ", header=False, index=False)
    for name, label in (("same.txt", "target"), ("different.txt", "nontarget")):
        train.face[train.label == label].to_csv(name, header=False, index=False)
    for name, table in {"train.csv": train, "test.csv": test, "cases.csv": test}.items():
        table.to_csv(name, index=False)
    train[["enrol", "probe", "label"]].assign(log10_lr=6.5 * (train.face - 0.575)).to_csv("ratios.csv", index=False)
    test.assign(score=test.face)[:9].to_excel("cases.xlsx", index=False)
    test[["label"]].assign(log10_bf=10 * (test.face - 0.57)).to_csv("out.csv", index=False)
    spoofed = (test.label == "nontarget") & (test.index % 3 == 0)
    attacks = test[["label", "face"]].assign(
        label=test.label.mask(spoofed, "spoof"), attack=np.where(spoofed, "A01", "-")
    )
    attacks.to_csv("sasv.csv", index=False)
    scores = train[["face", "finger"]]
    return {"scores": scores, "labels": train.label, "cases": test[:5], "case": test[scores.columns][:1]}


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_of_a_page_runs(page, without_pictures):
    names = write_files()
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        for long, short in SMALLER.items():
            code = code.replace(long, short)
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("bayesfuse ") and not ELSEWHERE.search(line):
                assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_docstrings_hold(module):
    results = doctest.testmod(importlib.import_module(module))
    assert results.attempted
    assert not results.failed
