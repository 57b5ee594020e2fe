"""Cases and their evidence, side by side in one file."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.text import counted
from bayesfuse.trials.record import Cases
from bayesfuse.writing.atomic import whole_stdout
from bayesfuse.writing.tables import input_names, submission, write_blocks

_MOST_NOTES = 5
_UNSUPPORTED = "limited to 1, since no held-out trials support a value like this"


class CaseBlock(Protocol):
    """Some cases, with the columns that go before their evidence. The `ids` among those name a case."""

    @property
    def cases(self) -> Cases: ...
    @property
    def frame(self) -> pd.DataFrame: ...
    @property
    def ids(self) -> tuple[str, ...]: ...


class Results:
    """Values blocks of cases as it writes them. `evidence` is as `Fusion`'s, and `limit` a validation's."""

    def __init__(
        self, evidence: Callable[[Cases], pd.DataFrame], limit: Callable[[Floats, Cases], Floats] | None = None
    ) -> None:
        self._evidence = evidence
        self._limit = limit
        self._case_notes: Counter[str] = Counter()
        self._renamed: dict[str, str] = {}

    @property
    def count(self) -> int:
        return self._case_notes.total()

    def write(self, blocks: Iterable[CaseBlock], path: Path | None, form: str | None, inputs: Sequence[Path]) -> None:
        """With no path, to standard output: but only once every case has been valued."""
        frames = (self._frame(block, form) for block in blocks)
        if path is not None:
            write_blocks(frames, path, form, inputs)
            return
        with whole_stdout() as temporary:
            write_blocks(frames, temporary, form)

    def notes(self) -> list[str]:
        """The cases' notes in sum, since a submission file has no column for them."""
        parts: Counter[str] = Counter()
        for note, count in self._case_notes.items():
            parts.update(dict.fromkeys(filter(None, note.split("; ")), count))
        notes = [f"{counted(count, 'case')}: {note}." for note, count in parts.most_common(_MOST_NOTES)]
        if len(parts) > _MOST_NOTES:
            notes.append(f"The note column has {counted(len(parts) - _MOST_NOTES, 'rarer remark')}.")
        return notes + [f"The input's column {old!r} is written as {new!r}." for old, new in self._renamed.items()]

    def _frame(self, block: CaseBlock, form: str | None) -> pd.DataFrame:
        evidence = self._evidence(block.cases)
        if self._limit:
            evidence.insert(1, "log10_bf_limited", self._limit(evidence["log10_bf"].to_numpy(), block.cases))
            rows = (evidence["log10_bf_limited"] == 0) & (evidence["log10_bf"] != 0)
            evidence.loc[rows, "note"] = (evidence.loc[rows, "note"] + "; " + _UNSUPPORTED).str.removeprefix("; ")
        self._case_notes.update({str(note): count for note, count in evidence["note"].value_counts().items()})
        if form in ("kaldi", "nist"):
            return submission(block.frame, block.ids, evidence["llr"], form)
        # A limited value left over from an earlier run must not pass for this one's.
        self._renamed = input_names(block.frame, [*evidence.columns, "log10_bf_limited"])
        return pd.concat([block.frame.rename(columns=self._renamed), evidence], axis=1)
