"""A list of H1 scores and a list of H2 scores as one labelled table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesfuse.errors import InputError
from bayesfuse.files.options import ReadOptions
from bayesfuse.files.sheet import Sheet


def stack_lists(h1: Sheet, h2: Sheet, options: ReadOptions) -> Sheet:
    """The score is in the last column, unless the options name others."""
    if len(h1.columns) != len(h2.columns):
        raise InputError(f"{h1.path} has {len(h1.columns)} columns, but {h2.path} has {len(h2.columns)}.")
    frames, scores, notes = [], [], [*h1.notes, *h2.notes]
    for sheet, label in ((h1, "H1"), (h2, "H2")):
        scores = [column for name in options.scores if (column := sheet.find(name))] or sheet.columns[-1:]
        frame = sheet.frame.assign(**{column: sheet.numbers(column, options) for column in scores})
        if len(scores) == 1 and not options.scores:
            frame, scores = frame.rename(columns={scores[0]: "score"}), ["score"]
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
