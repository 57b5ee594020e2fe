"""The naming of a file's columns, by its header or by the layout of a toolkit."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bayesfuse.errors import InputError, option
from bayesfuse.reading.cells import is_fraction, is_numeral, sample, share, target_labels
from bayesfuse.reading.matrices import is_matrix, unfold_matrix
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.sheet import Sheet, unused_name
from bayesfuse.text import listing
from bayesfuse.trials.labels import PLAIN_LABELS, canonical, means_h1

type Role = Literal["scores", "key", "list"]


@dataclass(frozen=True)
class Layout:
    """The columns of a file without a header. With `more`, further columns may follow.

    Where only the labels tell two layouts apart, the file must show one of `labels`, and none of `never`.
    """

    name: str
    columns: str
    ids: str = "enrol test"
    more: bool = False
    labels: tuple[str, ...] = ()
    never: tuple[str, ...] = ()

    def serves(self, role: Role) -> bool:
        """A file of scores needs its score. A key needs ids, and has no score unless it has labels too."""
        if role == "key":
            return bool(self.ids) and ("score" not in self.columns or self.columns.endswith("score label"))
        return "score" in self.columns


_LIVE = ("bonafide",)
_SPEAKER = ("target", "nontarget")
# A detector's key names an utterance once. A speaker-verification key of the same width has a row for each claim.
_ASVSPOOF_KEYS = (
    "speaker utterance environment attack label",  # 2019, and track 2 of ASVspoof 5 with the gender third
    "speaker utterance codec transmission attack label trim subset",  # 2021 LA
    "speaker utterance room microphone distance attack_room attack_microphone device attack_distance label trim subset",
    "speaker utterance codec origin attack label trim subset vocoder task team genders language",  # 2021 DF
    "speaker utterance gender codec codec_quality codec_seed attack_tag attack label reserved",  # ASVspoof 5
)
LAYOUTS = (
    Layout("kaldi", "enrol test score"),
    Layout("kaldi", "enrol test score label"),
    Layout("kaldi", "enrol test label score", never=_LIVE),
    Layout("kaldi", "enrol test label"),
    Layout("kaldi", "enrol test label", more=True, never=_LIVE),
    Layout("kaldi", "enrol test"),
    Layout("voxceleb", "score enrol test"),
    Layout("voxceleb", "label enrol test"),
    Layout("asvspoof", "utterance attack label score", "utterance", labels=_LIVE),
    Layout("asvspoof", "utterance score", "utterance"),
    *(
        layout
        for score in ("", " score")
        for layout in (
            Layout("asvspoof", f"speaker utterance attack label{score}", "speaker utterance"),
            *(Layout("asvspoof", key + score, "speaker utterance", labels=_SPEAKER) for key in _ASVSPOOF_KEYS),
            *(Layout("asvspoof", key + score, "utterance") for key in _ASVSPOOF_KEYS),
        )
    ),
    Layout("bob", "claimed real test score", "claimed test"),
    Layout("bob", "claimed model real test score", "model test"),
    Layout("bob", "label score", ""),
    Layout("list", "score", ""),
)
LAYOUT_NAMES = (*dict.fromkeys(layout.name for layout in LAYOUTS), "nist", "matrix", "table")
_NIST_IDS = ("modelid", "imageid", "segmentid", "side")


def is_folded(sheet: Sheet, options: ReadOptions, role: Role) -> bool:
    """Whether the file is a score matrix, which cannot be read block by block."""
    return role == "scores" and (options.layout == "matrix" or (options.layout is None and is_matrix(sheet)))


def arrange(sheet: Sheet, options: ReadOptions, role: Role) -> Callable[[Sheet], Sheet]:
    """From a file's first block, the function that names the columns of every block."""
    if options.layout not in (None, *LAYOUT_NAMES):
        raise InputError(f"Unknown {option('layout', options.layout)}. The layouts are {listing(LAYOUT_NAMES)}.")
    if sheet.layout == "bosaris":
        return lambda block: block
    if is_folded(sheet, options, role):
        return lambda block: unfold_matrix(block, options)
    header = sheet.header or [""] * len(sheet.columns)
    kept = {
        column: name for column, name in zip(sheet.columns, header, strict=True) if name or sample(sheet.frame[column])
    }
    layout = None if sheet.header else _find_layout(sheet, list(kept), options, role)
    names = layout.columns.split() if layout else _header_names(sheet, kept)
    names += list(kept)[len(names) :]

    def name_columns(block: Sheet) -> Sheet:
        if any(sample(block.frame[column]) for column in block.columns if column not in kept):
            raise InputError(f"{block.path} has values in a column with no heading. Name the column.")
        block = replace(block, frame=block.frame[list(kept)].set_axis(names, axis=1))
        return _with_layout(block, layout) if layout else _with_nist_ids(block)

    return name_columns


def _find_layout(sheet: Sheet, columns: Sequence[str], options: ReadOptions, role: Role) -> Layout | None:
    if role == "list" or options.layout == "list":
        return Layout("list", " ".join([*columns[:-1], "score"]), " ".join(columns[:-1]))
    if options.layout == "table":
        return None
    cells = [sample(sheet.frame[column], options.missing_words) for column in columns]
    usable = [layout for layout in LAYOUTS if layout.serves(role)]
    fitting = [layout for layout in usable if _fits(layout, cells, options)]
    chosen = [layout for layout in fitting if layout.name == options.layout]
    # A key need not have the layout of the score files.
    if options.layout and role == "scores" and not chosen:
        forms = [layout.columns for layout in usable if layout.name == options.layout] or ["a header"]
        raise InputError(
            f"{sheet.path} does not fit {option('layout', options.layout)}, which has {listing(forms, 6)}."
        )
    fitting = chosen or fitting
    keys = [layout for layout in LAYOUTS if "label" in layout.columns and _fits(layout, cells, options)]
    if role == "scores" and keys and not fitting and not any(share(map(is_fraction, some)) > 0.5 for some in cells):
        raise InputError(
            f"{sheet.path} looks like a key ({keys[0].columns}), with no scores. Give it with {options.say(key=None)} "
            f"or, if it does hold scores, give {option('layout', 'table')}."
        )
    # A column of labels is the stronger sign, since anything can be an id.
    fitting = [layout for layout in fitting if "label" in layout.columns] or fitting
    if len({layout.name for layout in fitting}) > 1:
        readings = [(layout.columns, {"layout": layout.name}) for layout in fitting]
        raise options.question(f"{sheet.path} fits more than one layout.", readings)
    return fitting[0] if fitting else None


def _fits(layout: Layout, columns: Sequence[Sequence[str]], options: ReadOptions) -> bool:
    names = layout.columns.split()
    if len(columns) < len(names) or (len(columns) > len(names) and not layout.more):
        return False
    return all(_column_fits(layout, name, cells, options) for name, cells in zip(names, columns, strict=False))


def _column_fits(layout: Layout, name: str, cells: Sequence[str], options: ReadOptions) -> bool:
    if name == "score":
        return not cells or share(map(is_numeral, cells)) >= 0.5
    if name == "label":
        return _holds_labels(layout, [canonical(cell) for cell in cells], options)
    if layout.name == options.layout:
        return True
    worded = bool(cells) and all(means_h1(cell) is not None and canonical(cell) not in PLAIN_LABELS for cell in cells)
    return share(map(is_fraction, cells)) < 0.5 and not (worded and name in layout.ids.split())


def _holds_labels(layout: Layout, cells: Sequence[str], options: ReadOptions) -> bool:
    found = set(cells)
    if found & set(layout.never) or (layout.labels and not found & set(layout.labels)):
        return False
    if options.positive is not None and canonical(options.positive) in found and len(found) <= 2:
        return True
    known = [means_h1(cell) is not None for cell in cells]
    if found & {"1", "0", "-1", "y", "n"}:
        # Beside a score, a column of ones may as well be one id.
        return all(known) and (len(found) == 2 or "score" not in layout.columns)
    return share(known) > 0.5


def _with_layout(sheet: Sheet, layout: Layout) -> Sheet:
    if "real" in sheet.columns:
        same = (sheet.frame["claimed"] == sheet.frame["real"]).to_numpy()
        sheet = replace(sheet, frame=sheet.frame.assign(label=target_labels(same)))
    ids = tuple(layout.ids.split())
    return replace(sheet, layout=layout.name, ids=ids, score=sheet.find("score"))


def _header_names(sheet: Sheet, headings: dict[str, str]) -> list[str]:
    """A column with no heading is called by its place; a first one is taken for an index."""
    repeated = [name for name, count in Counter(headings.values()).items() if name and count > 1]
    if repeated:
        raise InputError(f"{sheet.path} has more than one column named {listing(repeated)}. Rename or remove one.")
    names = [name or unused_name(column, headings.values(), "{}_") for column, name in headings.items()]
    if sheet.header and not next(iter(headings.values())):
        names[0] = unused_name("index", names, "{}_")
    return names


def _with_nist_ids(sheet: Sheet) -> Sheet:
    if not (sheet.find("segmentid") and (sheet.find("modelid") or sheet.find("imageid"))):
        return sheet
    ids = tuple(column for name in _NIST_IDS if (column := sheet.find(name)))
    return replace(sheet, layout="nist", ids=ids, score=sheet.find("modelid") and sheet.find("LLR"))
