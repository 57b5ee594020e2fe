"""The quality results as tables and a figure."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import print_header, print_row
from benchmarks.quality.figure import draw
from benchmarks.quality.methods import METHODS, OURS
from benchmarks.quality.run import REFUSED, run

CONFIGURATION = ["data", "n1", "n2"]
PEERS = [method for method in METHODS if method not in OURS]


def best_settings(values: pd.DataFrame) -> pd.DataFrame:
    """Each method's rows under the setting that gave it the least mean Cllr in that configuration."""
    keys = [*CONFIGURATION, "method"]
    means = values.groupby([*keys, "setting"], as_index=False)[["cllr"]].mean()
    return values.merge(means.sort_values("cllr").drop_duplicates(keys)[[*keys, "setting"]])


def by_method(values: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The mean over subsets, with a row for each configuration and a column for each method."""
    means = values.pivot_table(measure, CONFIGURATION, "method", sort=False)
    return means[[method for method in METHODS if method in means]]


def print_summary(cllr: pd.DataFrame, misleading: pd.DataFrame) -> None:
    """Geometric means of Cllr over the curved shape's, by training size."""
    logs = cllr.div(cllr["curved"], axis=0).map(np.log)
    sizes = logs.groupby(["n1", "n2"], sort=False)
    print_header("H1 + H2 trials", "sets", *cllr.columns[1:])
    for (n1, n2), group in sizes:
        print_row([f"{n1:,} + {n2:,}", len(group), *(f"{ratio:.2f}" for ratio in np.exp(group.mean())[1:])])
    print_header("over all configurations", *cllr.columns)
    rows = {
        "Cllr over the curved shape's": np.exp(logs.mean()).map("{:.2f}".format),
        "Cllr over the best method's, at worst": cllr.div(cllr.min(axis=1), axis=0).max().map("{:.1f}".format),
        f"best in, of {len(cllr)}": cllr.eq(cllr.min(axis=1), axis=0).sum(),
        "most misleading log10: median": misleading.median().map("{:.1f}".format),
        "most misleading log10: worst": misleading.max().map("{:.1f}".format),
    }
    for name, row in rows.items():
        print_row([name, *row])


def print_details(real: pd.DataFrame) -> None:
    print_header("data", "H1 + H2", *METHODS, "curved − best peer (standard error)")
    for (name, n1, n2), group in real.groupby(CONFIGURATION, sort=False):
        cllr, misleading = (group.pivot_table(measure, "repeat", "method") for measure in ("cllr", "misleading"))
        gaps = cllr["curved"] - cllr[cllr[PEERS].mean().idxmin()]
        cells = [f"{cllr[method].mean():.3f} ({misleading[method].max():.1f})" for method in METHODS]
        print_row([name, f"{n1:,} + {n2:,}", *cells, f"{gaps.mean():+.3f} ({gaps.sem():.3f})"])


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
    values = best_settings(values[~refused])
    methods, is_straight = values.groupby(subset)["method"].transform("size"), values["error"].notna()
    real = values[~is_straight & (methods == len(METHODS))]
    cllr = by_method(real, "cllr")
    print_summary(cllr, real.pivot_table("misleading", CONFIGURATION, "method", "max")[cllr.columns])
    print_straight(values[is_straight & (methods == len(OURS))])
    print("\nMean Cllr, and in brackets the most misleading log10 value in any subset:")
    print_details(real)
    draw(cllr, output / "quality.png")


def main(folder: Path, output: Path, again: Sequence[str]) -> None:
    if unknown := set(again) - set(METHODS):
        raise SystemExit(f"No method is called {unknown.pop()!r}. Choose from {list(METHODS)}.")
    if not folder.is_dir():
        print(f"\nSkipped: the real scores are not in {folder}. Name their folder with --data.")
        return
    output.mkdir(parents=True, exist_ok=True)
    report(run(folder, output / "quality.csv", again), output)
