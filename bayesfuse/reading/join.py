"""Several files as one table, joined on trial ids and never on position."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesfuse.arrays import Bools, Ints
from bayesfuse.errors import InputError, option
from bayesfuse.reading import vocabulary
from bayesfuse.reading.cells import few_values, sample, target_labels, to_arrow
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.repeats import label_codes, without_repeats
from bayesfuse.reading.sheet import Sheet, unused_name
from bayesfuse.text import counted, listing
from bayesfuse.trials.labels import canonical, known_positive
from bayesfuse.trials.limits import check_size


def join(sheets: Sequence[Sheet], key: Sheet | None, options: ReadOptions, *, keep_repeats: bool = False) -> Sheet:
    """One row for each trial of the key, or without a key for each trial of any file.

    A trial that a file lacks has missing scores there. With `keep_repeats` a trial has a row each time the
    key lists it.
    """
    if len(sheets) == 1 and key is None:
        return sheets[0]
    sheets = [without_repeats(sheet) for sheet in sheets]
    joined = _all_trials(sheets) if key is None else without_repeats(key)
    joined = key if key and keep_repeats else joined
    check_size(len(joined.frame), sum(len(sheet.systems) for sheet in sheets), str(joined.path))
    for sheet in sheets:
        joined = _add(joined, sheet, options)
    return replace(joined, lines=None)


def mark_listed(trials: Sheet, key: Sheet, column: str) -> Sheet:
    """The trials with a column of labels: H1 for those that the key lists."""
    _, at = _locate(trials, key := without_repeats(key))
    if unscored := _unused(key, at).sum():
        trials = trials.noting(f"Left out {counted(unscored, 'pair')} of {key.path} for which there is no score.")
    return replace(trials, frame=trials.frame.assign(**{column: target_labels(at >= 0)}))


def trial_names(sheet: Sheet, ids: Iterable[str]) -> pa.ChunkedArray:
    parts = [to_arrow(sheet.frame[column]) for column in ids]
    return pc.binary_join_element_wise(*parts, pa.scalar("\x1f", pa.large_string()))


def _positions(trials: Sheet, sheet: Sheet, paired: dict[str, str]) -> Ints:
    """The row of `sheet` that holds each trial, or −1."""
    found = pc.index_in(trial_names(trials, paired.values()), trial_names(sheet, paired).combine_chunks())
    return np.asarray(found.fill_null(-1), dtype=np.int64)


def _unused(sheet: Sheet, at: Ints) -> Bools:
    """The rows of `sheet` at which no trial was found."""
    return np.equal(np.bincount(at[at >= 0], minlength=len(sheet.frame)), 0)


def _all_trials(sheets: Sequence[Sheet]) -> Sheet:
    """The ids of the first file's trials, then of those that only later files have."""
    lead = max(sheets, key=lambda sheet: len(sheet.ids))
    frame = pd.DataFrame({column: lead.text(column) for column in lead.ids})
    trials = Sheet(lead.path, frame, None, layout=lead.layout, ids=lead.ids)
    for sheet in sheets:
        if sheet is not lead and len(sheet.ids) == len(lead.ids):
            paired, at = _locate(trials, sheet)
            new = _unused(sheet, at)
            extra = pd.DataFrame({name: sheet.text(column)[new] for column, name in paired.items()})
            trials = replace(trials, frame=pd.concat([trials.frame, extra], ignore_index=True))
    return trials


def _locate(trials: Sheet, sheet: Sheet) -> tuple[dict[str, str], Ints]:
    """The trials' column for each id column of the file, and the file's row for each trial, or −1."""
    paired = _paired_ids(trials, sheet)
    at = _positions(trials, sheet, paired)
    if at.max() < 0 and not (trials.header and sheet.header):
        # Without headings, the ids may stand in other places than we took them for.
        for column in paired:
            some = pa.array(sample(sheet.frame[column]), pa.large_string())
            holders = [name for name in trials.columns if pc.any(pc.is_in(to_arrow(trials.frame[name]), some)).as_py()]
            paired[column] = holders[0] if len(holders) == 1 else paired[column]
        at = _positions(trials, sheet, paired)
    if at.max() < 0:
        raise InputError(
            f"The join leaves no trials: none of the {len(sheet.frame):,} in {sheet.path}, such as {sheet.trial(0)!r}, "
            f"is among the {len(trials.frame):,} in {trials.path}, such as {trials.trial(0)!r}. Ids must match "
            f"exactly; see {option('ids')} and {option('layout')}."
        )
    return paired, at


def _paired_ids(trials: Sheet, sheet: Sheet) -> dict[str, str]:
    same = {name: column for name in sheet.ids if (column := trials.find(name)) and column in trials.ids}
    if len(same) == len(sheet.ids):
        return same
    if len(sheet.ids) > len(trials.ids) and sheet.layout != "nist":
        raise InputError(
            f"{sheet.path} names a trial by {listing(sheet.ids)}, but {trials.path} by "
            f"{listing(trials.ids)}. Name the id columns with {option('ids')}."
        )
    if len(sheet.ids) == 1 < len(trials.ids):
        return {sheet.ids[0]: trials.ids[1]}  # A spoofing detector scores the tested side alone.
    paired = dict(zip(sheet.ids, trials.ids, strict=False))
    if len(paired) < len(sheet.ids) and sheet.frame.duplicated(list(paired)).any():
        raise InputError(f"{sheet.path} tells trials apart by {sheet.ids[-1]!r}, which {trials.path} lacks.")
    return paired


def _add(joined: Sheet, sheet: Sheet, options: ReadOptions) -> Sheet:
    paired, at = _locate(joined, sheet)
    found = at >= 0
    frame = joined.frame.copy(deep=False)
    systems = dict(joined.systems)
    for column in sheet.columns:
        if column in paired or column in sheet.systems.values():
            continue
        cells = sheet.text(column).take(np.maximum(at, 0)).reset_index(drop=True).where(found, "")
        name = joined.find(column)
        # Each system may give a decision of its own.
        own = name and vocabulary.names_decision(name) and name != joined.find(options.label or "")
        own = own and not (cells == joined.text(str(name)))[found].all() and not (joined.text(str(name)) == "").any()
        if name is None or name in systems.values() or own:
            frame[unused_name(column, frame.columns, "{}_")] = cells
            continue
        if len(paired) == len(joined.ids):
            _check_labels(joined, sheet, name, cells, options)
        frame[name] = joined.text(name).where(joined.text(name) != "", cells)
    for system, column in sheet.systems.items():
        systems[system] = unused_name(system, frame.columns, "{}_score")
        frame[systems[system]] = np.where(found, sheet.frame[column].to_numpy()[at], np.nan)
    return replace(joined, frame=frame, systems=systems).noting(*sheet.notes, *_join_notes(joined, sheet, paired, at))


def _check_labels(joined: Sheet, sheet: Sheet, name: str, theirs: pd.Series, options: ReadOptions) -> None:
    """Two files must not call one trial H1 and H2, in whichever words."""
    ours = joined.text(name)
    some = set(map(canonical, few_values(theirs)))
    asked = name == joined.find(options.label or "") or (
        options.positive is not None and canonical(options.positive) in some
    )
    if not some or not (asked or vocabulary.names_label(name) or (known_positive(some) and not options.key)):
        return
    both = [label_codes(cells) for cells in (ours, theirs)]
    classes = [set(labels) - {""} for _, labels in both]
    positives = [known_positive(labels) for labels in classes]
    if None in positives and classes[0] != classes[1]:
        return
    first, second = (
        (np.array(labels) if None in positives else np.equal(labels, str(positive)))[codes]
        for (codes, labels), positive in zip(both, positives, strict=True)
    )
    if (differs := (first != second) & ((ours != "") & (theirs != "")).to_numpy()).any():
        row = int(np.argmax(differs))
        raise InputError(
            f"{sheet.path} and {joined.path} have conflicting labels for {counted(differs.sum(), 'trial')} in "
            f"{name!r}, such as {joined.trial(row)!r}: {theirs.iloc[row]!r} and {ours.iloc[row]!r}."
        )


def _join_notes(joined: Sheet, sheet: Sheet, paired: dict[str, str], at: Ints) -> list[str]:
    notes = []
    if paired != _paired_ids(joined, sheet):
        notes.append(f"The ids of {sheet.path} are found in {listing(paired.values())} of {joined.path}.")
    if absent := np.count_nonzero(at < 0):
        example = joined.trial(int(np.argmax(at < 0)))
        notes.append(f"{sheet.path} has no score for {absent:,} of {counted(len(at), 'trial')}, such as {example!r}.")
    if (unused := _unused(sheet, at)).any():
        example = sheet.trial(int(np.argmax(unused)))
        notes.append(
            f"Left out {counted(unused.sum(), 'trial')} of {sheet.path} that {joined.path} lacks, such as {example!r}."
        )
    return notes
