"""What conditions and kinds gain: against pooled and separate models of few trials, and on whole sets of real ones."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import bayesfuse as bf
from benchmarks.measure import print_header, print_row

TRIALS, REPEATS = 20, 16  # of each class in each condition; of each design
SHOE_SCORES = ["overlap3", "jaccard0", "ncc"]

type Design = Callable[[np.random.Generator], tuple[pd.DataFrame, pd.DataFrame]]


def simulated(shifts: Sequence[float], gaps: Sequence[float]) -> Design:
    def table(rng: np.random.Generator, count: int) -> pd.DataFrame:
        group, h1 = np.divmod(np.arange(2 * len(gaps)).repeat(count), 2)
        return pd.DataFrame({"score": rng.normal(np.take(shifts, group) + np.take(gaps, group) * h1)}).assign(
            group=group, h1=h1
        )

    return lambda rng: (table(rng, TRIALS), table(rng, 3000))


def real(folder: Path, columns: list[str]) -> Design:
    train, test = (
        pd.read_csv(folder / f"{name}.csv.gz").assign(
            group=lambda table: table[columns].agg("/".join, axis=1),
            h1=lambda table: table.label.isin(["same", "target"]),
        )
        for name in ("train", "test")
    )
    return lambda rng: (
        train.groupby(["group", "h1"]).sample(TRIALS, random_state=rng),
        test[test.group.isin(train.group)],
    )


def costs(train: pd.DataFrame, test: pd.DataFrame) -> list[float]:
    """Test Cllr: pooled, separate, and with conditions."""

    def llr(rows: pd.DataFrame, cases: pd.DataFrame, *conditions: str) -> pd.Series:
        model = bf.Fusion(conditions=conditions, keep_outliers=True).fit(rows[["score", *conditions]], rows.h1)
        return pd.Series(model.model_.value(cases).llr, cases.index)

    separate = pd.concat(llr(rows, test[test.group == group]) for group, rows in train.groupby("group")).sort_index()
    return [bf.metrics.cllr(test.h1, values) for values in (llr(train, test), separate, llr(train, test, "group"))]


def whole_sets(data: Path) -> None:
    """Test Cllr with all training trials, without and with the conditions or the kinds."""

    def parts(folder: str, names: Sequence[str] = ("train", "test")) -> list[pd.DataFrame]:
        return [pd.read_csv(data / folder / f"{name}.csv.gz") for name in names]

    shoes = pd.read_csv(data / "shoeprints" / "conditions.csv.gz")
    sets = {
        "handwriting": (parts("handwriting"), ["score"], ["length"]),
        "SRE08": (parts("sre08"), ["score"], ["channel", "language"]),
        "shoeprints": ([shoes[shoes.split == part] for part in ("train", "test")], SHOE_SCORES, ["condition"]),
        "SASV, by kind": (parts("sasv", ("dev", "eval")), ["asv", "cm", "asv_organisers"], []),
    }
    print_header("all trials", "without", "with")
    for name, ((train, test), systems, conditions) in sets.items():
        plain = bf.Fusion().fit(train[systems], train.label)
        told = bf.Fusion(conditions=conditions).fit(train[systems + conditions], train.label, kinds=train.get("kind"))
        print_row([name, *(f"{bf.metrics.cllr(test.label, model.llr(test)):.3f}" for model in (plain, told))])


def main(data: Path) -> None:
    designs = {
        "2 alike": simulated([0] * 2, [2] * 2),
        "8 alike": simulated([0] * 8, [2] * 8),
        "4 alike, strong": simulated([0] * 4, [3.5] * 4),
        "4 shifted a little": simulated([0, 0.3, 0.6, 0.9], [2] * 4),
        "3 shifted far": simulated([0, 2, 4], [2] * 3),
        "3 of different strength": simulated([0] * 3, [0.5, 2, 4]),
        "handwriting": real(data / "handwriting", ["length"]),
        "SRE08": real(data / "sre08", ["channel", "language"]),
    }
    print_header("conditions", "pooled", "separate", "with conditions", "over the better")
    for name, design in designs.items():
        means = np.mean([costs(*design(np.random.default_rng(repeat))) for repeat in range(REPEATS)], axis=0)
        print_row([name, *(f"{cost:.3f}" for cost in means), f"{means[2] / means[:2].min():.3f}"])
    whole_sets(data)
