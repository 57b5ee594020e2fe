"""The quality results as tables and a figure."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import print_header, print_row
from benchmarks.quality.figure import draw
from benchmarks.quality.methods import METHODS, OURS
from benchmarks.quality.run import REFUSED, run
from benchmarks.quality.sets import BALANCED, UNBALANCED

CONFIGURATION = ["data", "n1", "n2"]
PEERS = [method for method in METHODS if method not in OURS]


def best_settings(values: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """Each method's rows under the setting that did best on the test trials, in each group of rows."""
    keys = [*within, "method"]
    means = values.groupby([*CONFIGURATION, "several", "method", "setting"])[["cllr"]].mean().map(np.log)
    ranked = means.groupby([*keys, "setting"]).mean().sort_values("cllr").reset_index()
    return values.merge(ranked.drop_duplicates(keys)[[*keys, "setting"]])


def by_method(values: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The mean over subsets, with a row for each configuration and a column for each method."""
    means = values.pivot_table(measure, CONFIGURATION, "method", sort=False)
    return means[[method for method in METHODS if method in means]]


def print_summary(tuned: pd.DataFrame, fixed: pd.DataFrame) -> None:
    """Geometric means of Cllr over the curved shape's, and the most misleading values."""
    cllr = by_method(tuned, "cllr")
    logs, fixed_logs = (each.div(each["curved"], axis=0).map(np.log) for each in (cllr, by_method(fixed, "cllr")))
    misleading = tuned.pivot_table("misleading", CONFIGURATION, "method", "max")[cllr.columns]
    ratios = {
        f"Cllr, {n1:,} + {n2:,} trials": logs.xs((n1, n2), level=("n1", "n2")) for n1, n2 in BALANCED + UNBALANCED
    }
    ratios |= {"Cllr, all sizes": logs, "the same, one setting throughout": fixed_logs}
    rows = {name: np.exp(part.mean()).map("{:.2f}".format) for name, part in ratios.items()} | {
        f"best in, of {len(cllr)}": cllr.eq(cllr.min(axis=1), axis=0).sum(),
        "most misleading log10, median": misleading.median().map("{:.1f}".format),
        "most misleading log10, worst": misleading.max().map("{:.1f}".format),
    }
    print_header("", *cllr.columns)
    for name, row in rows.items():
        print_row([name, *row])


def print_details(real: pd.DataFrame) -> None:
    print_header("data", "H1 + H2", *METHODS, "curved − best peer (standard error)")
    for (name, n1, n2), group in real.groupby(CONFIGURATION, sort=False):
        cllr, misleading = (group.pivot_table(measure, "repeat", "method") for measure in ("cllr", "misleading"))
        gaps = cllr["curved"] - cllr[cllr[PEERS].mean().idxmin()]
        cells = [f"{cllr[method].mean():.3f} ({misleading[method].max():.1f})" for method in METHODS]
        print_row([name, f"{n1:,} + {n2:,}", *cells, f"{gaps.mean():+.3f} ({gaps.std() / len(gaps) ** 0.5:.3f})"])


def print_straight(straight: pd.DataFrame) -> None:
    print_header("true line", "H1 + H2", "Cllr: curved, linear", "RMS error in log10: curved, linear")
    for (name, n1, n2), group in straight.groupby(CONFIGURATION, sort=False):
        means = group.groupby("method")[["cllr", "error"]].mean()
        print_row([name, f"{n1:,} + {n2:,}", *(", ".join(means[column].map("{:.3f}".format)) for column in means)])


def report(values: pd.DataFrame, output: Path) -> None:
    """A subset counts only if every method has valued it."""
    subset, refused = [*CONFIGURATION, "repeat"], values["setting"].str.startswith(REFUSED)
    for name, n1, n2, repeat, method, reason in values.loc[refused, [*subset, "method", "setting"]].to_numpy():
        print(f"\n{name}, {n1} + {n2}, subset {repeat}: {method} {reason}")
    values = values[~refused].assign(several=lambda rows: rows["data"].str.endswith(" systems"))
    methods, is_straight = values.groupby(subset)["method"].transform("nunique"), values["error"].notna()
    real = values[~is_straight & (methods == len(METHODS))]
    tuned = best_settings(real, CONFIGURATION)
    print_summary(tuned, best_settings(real, ["several"]))
    print_straight(values[is_straight & (methods == len(OURS))])
    print("\nMean Cllr, and in brackets the most misleading log10 value in any subset:")
    print_details(tuned)
    draw(by_method(tuned, "cllr"), output / "quality.png")


def main(folder: Path, output: Path, again: Sequence[str]) -> None:
    if unknown := set(again) - set(METHODS):
        raise SystemExit(f"No method is called {unknown.pop()!r}. Choose from {list(METHODS)}.")
    if not folder.is_dir():
        print(f"\nSkipped: the real scores are not in {folder}. Name their folder with --data.")
        return
    output.mkdir(parents=True, exist_ok=True)
    report(run(folder, output / "quality.csv", again), output)
