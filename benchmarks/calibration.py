"""How often the test of calibration passes: on simulations that the model fits, and on some that it does not."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesfuse import Fusion
from bayesfuse.model import Model
from bayesfuse.spec.settings import ShapeOption
from bayesfuse.trials.record import Trials
from bayesfuse.validation.calibration import check_calibration
from bayesfuse.validation.conditions import split_conditions
from bayesfuse.validation.folds import make_folds
from bayesfuse.validation.heldout import Values, held_out
from bayesfuse.validation.other_columns import sift_columns
from benchmarks.measure import print_header, print_row
from benchmarks.reference import from_tests


@dataclass(frozen=True)
class Design:
    """`size` counts sources or, with no `repeats` (of each H1 and H2 pair), independent trials in each class.

    `shift` moves the scores of one group, which makes the model wrong. A group is of whole sources, if there are any.
    `others` counts unused columns, of two to five categories, that have no bearing on the scores.
    """

    size: int
    repeats: tuple[int, int] | None = None
    gap: float = 2.0
    groups: int = 0
    test_size: int = 0
    systems: int = 1
    shift: float = 0.0
    shape: ShapeOption = "linear"
    others: int = 0

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Trials, pd.DataFrame]:
        if self.repeats is None:
            is_h1, sources = np.arange(2 * size) < size, None
            scores, group = rng.normal(self.gap * is_h1), np.arange(2 * size) % max(self.groups, 1)
        else:
            scores, is_h1, sources = from_tests("shared_sources").simulate_pairs(
                rng, size, self.gap, 0.5, *self.repeats
            )
            group = sources[:, 0] % max(self.groups, 1)
        others = rng.normal(is_h1[:, None] * 1.0, size=(len(is_h1), self.systems - 1))
        matrix = np.column_stack([scores + self.shift * (group == 0), others])
        trials = Trials(matrix, is_h1, tuple(map(str, range(self.systems))), sources)
        return trials, pd.DataFrame({"group": group} if self.groups else {}, index=range(len(is_h1)))

    def unused(self, rng: np.random.Generator, trials: Trials) -> pd.DataFrame:
        """Every other column belongs to a trial's first source. The last two follow from the label and the score."""
        rows = np.arange(len(trials.is_h1))
        units = [rows, rows if trials.sources is None else trials.sources[:, 0]]
        columns = {
            f"other{k}": rng.choice(list("vwxyz"[: 2 + k % 4]), len(rows))[units[k % 2]] for k in range(self.others)
        }
        follow = {"side": trials.is_h1, "high": trials.scores[:, 0] > self.gap / 2} if self.others else {}
        return pd.DataFrame(columns | follow, index=rows)

    def passes(self, rng: np.random.Generator) -> bool:
        training, by = self.draw(rng, self.size)
        trials, model = training, Model.of(training, Fusion(shape=self.shape, keep_outliers=True).spec_for(()))
        if self.test_size:
            trials, by = self.draw(rng, self.test_size)
            values = Values.of(model.value(trials.cases))
        else:
            values = held_out(model, make_folds(trials, "auto" if trials.sources is None else "grouped", 5))
        groups = [*split_conditions(by, trials.is_h1), *sift_columns(self.unused(rng, trials), trials, (), ()).groups]
        return not check_calibration(trials, values.against, groups, training if self.test_size else None).failures


DESIGNS = {
    "10 + 10 trials": Design(10),
    "30 + 30 trials, a worthless system": Design(30, gap=0),
    "30 + 30 trials, nearly separated": Design(30, gap=5),
    "30 + 30 trials, 3 systems": Design(30, systems=3),
    "500 + 500 trials, 20 groups": Design(500, groups=20),
    "20 + 20 trials, tested on 2,000 + 2,000": Design(20, test_size=2000),
    "10 sources, repeated pairs, 2 groups": Design(10, (6, 4), groups=2),
    "30 sources, repeated pairs, 5 groups": Design(30, (6, 4), groups=5),
    "15 sources, tested on 60, 3 groups": Design(15, (6, 2), groups=3, test_size=60),
    "curved, 20 + 20 trials": Design(20, shape="curved"),
    "curved, 20 sources, 2 groups": Design(20, (6, 2), groups=2, shape="curved"),
    "100 + 100 trials, 6 unused columns": Design(100, others=6),
    "2,000 + 2,000 trials, 6 unused columns": Design(2000, others=6),
    "30 sources, repeated pairs, 6 unused columns": Design(30, (6, 4), others=6),
    "curved, 200 + 200 trials, 6 unused columns": Design(200, others=6, shape="curved"),
    "curved, 30 sources, 6 unused columns": Design(30, (6, 2), others=6, shape="curved"),
    "wrong: 200 + 200 trials, one of 2 groups moved by 2 sd": Design(200, groups=2, shift=2),
    "wrong: 60 sources, one of 2 groups moved by 2 sd": Design(60, (6, 1), groups=2, shift=2),
}


def main(replicates: int = 100) -> None:
    print_header("design", "runs", "passed")
    warnings.simplefilter("ignore")
    for name, design in DESIGNS.items():
        rng = np.random.default_rng(0)
        print_row([name, replicates, f"{np.mean([design.passes(rng) for _ in range(replicates)]):.1%}"])
