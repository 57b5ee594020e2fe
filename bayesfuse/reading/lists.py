"""A list of H1 scores and a list of H2 scores as one labelled table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesfuse.errors import InputError
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet


def stack_lists(h1: Sheet, h2: Sheet, options: ReadOptions) -> Sheet:
    """The score is in the column of that name or else the last, unless the options name others."""
    if len(h1.columns) != len(h2.columns):
        raise InputError(f"{h1.path} has {len(h1.columns)} columns, but {h2.path} has {len(h2.columns)}.")
    frames = []
    scores = []
    notes = [*h1.notes, *h2.notes]
    for sheet, label in ((h1, "H1"), (h2, "H2")):
        if (last := sheet.find("score") or sheet.columns[-1]) not in map(sheet.find, options.scores):
            sheet = replace(sheet, frame=sheet.frame.rename(columns={last: "score"}))
        scores = [column for name in options.scores if (column := sheet.find(name))] or ["score"]
        frame = sheet.frame.assign(**{column: sheet.numbers(column, options) for column in scores})
        if sheet.header and len(sheet.header) == 1:
            notes.append(f"{sheet.path}: {sheet.header[0]!r} is taken as a heading.")
        frames.append(frame.assign(label=label))
    return replace(
        h1,
        frame=pd.concat(frames, ignore_index=True),
        lines=np.concatenate([sheet.lines for sheet in (h1, h2) if sheet.lines is not None]),
        second=(len(h1.frame), h2.path),
        layout="lists",
        score=scores[0] if len(scores) == 1 else None,
        notes=tuple(notes),
    )
