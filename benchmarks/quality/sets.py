"""The real scores, simulated ones whose log ratio is a line, and the subsets that every method is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.logs import LN10

BALANCED = ((10, 10), (30, 30), (100, 100), (1000, 1000))
UNBALANCED = ((10, 100), (50, 1000))
REPEATS, SLOW_REPEATS = 4, 2
MOST_TEST_TRIALS = 1000  # of each class
LEAST_TEST_TRIALS = 30
# Files that hold only scores and a label, and the names of their sets.
TIDY = {
    "evalita": "EVALITA",
    "fingerprint-search": "fingerprint search",
    "firing-pin": "firing pins, 2 systems",
    "handwriting-forest": "handwriting, by a forest",
    "in-the-wild": "In-the-Wild, 3 systems",
    "rawgat": "RawGAT, 3 systems",
    "replay-face": "replayed faces",
    "shoeprints": "shoeprints, 7 systems",
    "voxsrc": "VoxSRC",
}


class Labelled(NamedTuple):
    scores: Floats
    is_h1: Bools

    def take(self, rows: Ints) -> "Labelled":
        return Labelled(self.scores[rows], self.is_h1[rows])

    def pick(self, rng: np.random.Generator, counts: tuple[int, int]) -> Ints:
        sides = zip((self.is_h1, ~self.is_h1), counts, strict=True)
        return np.concatenate([rng.permutation(np.flatnonzero(side))[:count] for side, count in sides])


@dataclass(frozen=True)
class ScoreSet:
    """One with no `test` part is tested on the trials that a subset leaves. `line` gives the true log10 ratio."""

    name: str
    train: Labelled
    test: Labelled | None = None
    line: tuple[float, Floats] | None = None

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """The training counts that it has the trials for."""
        if self.line:
            return [(30, 30), (500, 1000)]
        spare = np.bincount(~self.train.is_h1) - (0 if self.test else LEAST_TEST_TRIALS)
        return [counts for counts in BALANCED + UNBALANCED if (counts <= spare).all()]

    def repeats(self, counts: tuple[int, int]) -> int:
        """Of subsets: fewer where a fit is slow, with 1,000 trials a class or over ten systems."""
        return SLOW_REPEATS if min(counts) >= 1000 or self.train.scores.shape[1] > 10 else REPEATS

    def subset(self, counts: tuple[int, int], repeat: int) -> tuple[Labelled, Labelled]:
        """Training and test trials, which depend on nothing but the name and the arguments."""
        rng = np.random.default_rng([crc32(self.name.encode()), *counts, repeat])
        rows = self.train.pick(rng, counts)
        test = self.test or self.train.take(np.delete(np.arange(len(self.train.is_h1)), rows))
        return self.train.take(rows), test.take(test.pick(rng, (MOST_TEST_TRIALS,) * 2))


def real_sets(folder: Path) -> list[ScoreSet]:
    def read(name: str, files: list[str], systems: list[str] | slice, h1: object, label: str = "label") -> ScoreSet:
        parts = []
        for table in (pd.read_csv(folder / file) for file in files):
            scores = table.iloc[:, systems] if isinstance(systems, slice) else table[systems]
            parts.append(Labelled(scores.to_numpy(float), (table[label] == h1).to_numpy()))
        return ScoreSet(name, parts[0], parts[1] if len(parts) > 1 else None)

    bssr1, sasv = ["bssr1/train.csv", "bssr1/test.csv"], ["sasv/dev.csv.gz", "sasv/eval.csv.gz"]
    h1, h2 = (np.loadtxt(folder / "cartridge" / name) for name in ("LLR_KM.csv", "LLR_KNM.csv"))
    return [
        read("BSSR1, 4 systems", bssr1, slice(3, None), "target"),
        read("SASV, 3 systems", sasv, ["asv", "cm", "asv_organisers"], "target"),
        read("deepface, 11 systems", ["deepface/face-recognition-pivot.csv"], slice(3, None), "Yes", "decision"),
        read("PAN20, 13 systems", ["pan20/scores.csv.gz"], slice(3, -1), 1),
        read("glass", ["glass/pairs.csv"], ["mahalanobis"], "same"),
        read("breech face, 2 systems", ["firearms/breech_face.csv"], ["accf", "cmc"], 1),
        read("aperture shear", ["firearms/aperture_shear.csv.gz"], ["ccf"], 1),
        ScoreSet("cartridge cases", Labelled(np.append(h1, h2)[:, None], np.arange(len(h1) + len(h2)) < len(h1))),
        read("handwriting", ["handwriting/train.csv.gz", "handwriting/test.csv.gz"], ["score"], "same"),
        read("SRE08", ["sre08/train.csv.gz", "sre08/test.csv.gz"], ["score"], "target"),
        read("BSSR1, right finger", bssr1, ["finger_right"], "target"),
        read("SASV, one speaker system", sasv, ["asv"], "target"),
        *(read(name, [f"tidy/{file}.csv.gz"], slice(-1), 1) for file, name in TIDY.items()),
    ]


def straight_sets() -> list[ScoreSet]:
    """Independent Normal systems with variance 1: the Bayes factor paper's one, and four."""
    found = []
    for name, gaps in (("Normal, 1 system", np.array([1.5])), ("Normal, 4 systems", np.array([1.5, 1, 1, 0.5]))):
        is_h1 = np.arange(200_000) % 2 == 0
        scores = np.random.default_rng(0).normal(size=(len(is_h1), len(gaps))) + np.outer(is_h1, gaps)
        found.append(ScoreSet(name, Labelled(scores, is_h1), line=(-gaps @ gaps / 2 / LN10, gaps / LN10)))
    return found
