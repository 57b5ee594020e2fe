"""How often a 90% interval holds a case's true log ratio, when the training trials share sources."""

from dataclasses import dataclass

import numpy as np

from bayesfuse import Fusion
from bayesfuse.model import Model
from bayesfuse.model.parts import Part
from bayesfuse.spec.settings import ShapeOption
from bayesfuse.trials.record import Trials
from benchmarks.measure import print_header, print_row
from benchmarks.reference import from_tests

# Each column's shape, whether it is told the sources, and its replicates.
COLUMNS: dict[str, tuple[ShapeOption, bool, int]] = {
    "curved": ("curved", True, 50),
    "linear": ("linear", True, 200),
    "linear, sources ignored": ("linear", False, 40),
}
CASES = 20  # in each replicate: half of each class, from new sources


@dataclass(frozen=True)
class Design:
    """All pairs of `sources`, with `repeats` H1 and H2 trials a pair, scored by independent Normal systems.

    Each system has a gap between its classes, and source effects of its own that make up a share of its variance.
    """

    gaps: tuple[float, ...]
    shares: tuple[float, ...]
    sources: int = 30
    repeats: tuple[int, int] = (6, 4)

    def simulate(self, rng: np.random.Generator, with_sources: bool) -> Trials:
        systems = [
            from_tests("shared_sources").simulate_pairs(rng, self.sources, gap, share, *self.repeats)
            for gap, share in zip(self.gaps, self.shares, strict=True)
        ]
        scores, (_, is_h1, pairs) = np.column_stack([system[0] for system in systems]), systems[0]
        return Trials(scores, is_h1, tuple(map(str, range(len(systems)))), pairs if with_sources else None)


DESIGNS = {
    "one system, one trial a pair": Design((2,), (0.5,), repeats=(1, 1)),
    "one system": Design((2,), (0.5,)),
    "one system, and ten of noise": Design((2, *[0] * 10), (0.5, *[0] * 10)),
    "three systems, each with source effects": Design((1.5, 1, 1), (0.5, 0.5, 0.5)),
    "three systems, the best without source effects": Design((1.5, 1, 1), (0, 0.5, 0.5)),
    "one system, and two useless with strong source effects": Design((2, 0, 0), (0.2, 0.8, 0.8)),
    "15 sources: one system": Design((2,), (0.5,), 15),
    "15 sources: three systems, each with source effects": Design((1.5, 1, 1), (0.5, 0.5, 0.5), 15),
}


def coverage(design: Design, shape: ShapeOption, with_sources: bool, replicates: int) -> tuple[float, float]:
    """The share of intervals that cover, and its standard error."""
    rng, gaps, shares = np.random.default_rng(0), np.array(design.gaps), []
    for _ in range(replicates):
        model = Model.of(design.simulate(rng, with_sources), Fusion(shape=shape).spec_for(())).refit(quick=True)
        cases = rng.normal(np.outer(np.arange(CASES) % 2, gaps))
        lower, upper = Part(model.submodels()[0], 1.0, model.systems, cases, None).ratio_quantiles([0.05, 0.95]).T
        truth = (cases - gaps / 2) @ gaps
        shares.append(np.mean((lower <= truth) & (truth <= upper)))
    return float(np.mean(shares)), float(np.std(shares, ddof=1) / np.sqrt(replicates))


def main() -> None:
    print_header("design", *COLUMNS)
    for name, design in DESIGNS.items():
        found = [coverage(design, *column) for column in COLUMNS.values()]
        print_row([name, *(f"{share:.0%} ± {100 * error:.0f}" for share, error in found)])
