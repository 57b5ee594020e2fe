"""A validation's folder: report.html, metrics.json and heldout.csv."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfuse.arrays import PathLike
from bayesfuse.casework.identity import identity
from bayesfuse.casework.limits import LEVEL, METHOD_NAMES
from bayesfuse.casework.record import FILE_NAMES
from bayesfuse.metrics.thresholds import point_title
from bayesfuse.reading.sheet import unused_name
from bayesfuse.reports.figures import validation_pictures
from bayesfuse.reports.pages import render
from bayesfuse.validation.calibration import LEAST_GAIN, SIGNIFICANCE
from bayesfuse.validation.document import Provenance, as_document
from bayesfuse.validation.intervals import units
from bayesfuse.validation.result import Validation
from bayesfuse.writing.atomic import whole_file
from bayesfuse.writing.tables import input_names, write_table

_LIST_OF_NUMBERS = re.compile(r"\[\n[-+\d.e,\s]+\]")  # Each is put on one line, as some have thousands.


def write_validation(
    validation: Validation,
    directory: PathLike,
    columns: pd.DataFrame | None = None,
    provenance: Provenance | None = None,
) -> None:
    """Write report.html, metrics.json and heldout.csv into a folder.

    Parameters
    ----------
    validation : Validation
        From `validate`.
    directory : path
    columns : DataFrame, optional
        A row for each trial, to start its row of heldout.csv. By default, those of the table as it was read, or else
        the trial's label and scores.
    provenance : Provenance, optional
        The command and input files, for the report to record.

    Examples
    --------
    >>> from bayesfuse import validate
    >>> labels = np.arange(40) % 2
    >>> scores = np.random.default_rng(0).normal(2 * labels)
    >>> write_validation(validate(scores, labels, shape="linear", folds=2, resamples=100), "validation")
    >>> sorted(path.name for path in Path("validation").iterdir())
    ['heldout.csv', 'metrics.json', 'report.html']
    """
    provenance = provenance or Provenance()
    pictures = validation_pictures(validation)
    page = render(
        "validation.html",
        validation=validation,
        provenance=provenance,
        identity=identity(validation.model),
        pictures=pictures,
        places=_without_shared_file(validation.worst.trials["place"].tolist()),
        units=units,
        point_title=point_title,
        methods=METHOD_NAMES,
        least_gain=f"{LEAST_GAIN:.0%}",
        significance=SIGNIFICANCE,
        level=f"{LEVEL:.0%}",
    )
    document = json.dumps(as_document(validation, provenance), indent=2, allow_nan=False)
    document = _LIST_OF_NUMBERS.sub(lambda found: json.dumps(json.loads(found[0])), document)
    report, metrics, heldout = (Path(directory, name) for name in FILE_NAMES)
    # All three are finished before any takes its place, so that a failed run leaves no mixture of two.
    with whole_file(report, provenance.inputs) as html, whole_file(metrics, provenance.inputs) as text:
        html.write_text(page, encoding="utf-8")
        text.write_text(f"{document}\n", encoding="utf-8")
        write_table(
            _heldout_table(validation, validation.holdout.names.columns if columns is None else columns),
            heldout,
            provenance.inputs,
        )


def _without_shared_file(places: list[str]) -> list[str]:
    """Rows' places, less the file's name where it is the same for all. The report names its inputs anyway."""
    parts = [re.split(r", (?=(?:line|row)s? \d)", place) for place in places]
    return [line for *_, line in parts] if len({file for file, *_ in parts}) == 1 < len(parts) else places


def _heldout_table(validation: Validation, columns: pd.DataFrame | None) -> pd.DataFrame:
    trials = validation.trials
    values = validation.heldout
    if columns is None:
        columns = pd.DataFrame(trials.scores, columns=list(trials.systems))
        columns.insert(0, unused_name("label", trials.systems, "{}_"), np.where(trials.is_h1, "H1", "H2"))
        if trials.context is not None:
            columns = columns.assign(**trials.context.reset_index(drop=True))
    return pd.concat(
        [columns.rename(columns=input_names(columns, values.columns)).reset_index(drop=True), values], axis=1
    )
