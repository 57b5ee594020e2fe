"""The names of the systems in a set of files, for a new model or to match a fitted one."""

from collections.abc import Callable, Sequence
from pathlib import Path

from bayesfuse.errors import InputError, option
from bayesfuse.reading.options import ReadOptions
from bayesfuse.reading.roles.scores import Column, no_scores
from bayesfuse.reading.sheet import Sheet
from bayesfuse.reading.vocabulary import plain
from bayesfuse.text import listing

ABSENT = "none"  # as the place of a system: these cases lack it
# From the shortest way to name a file to the one that always tells files apart.
_FILE_NAMES: tuple[Callable[[Path], str], ...] = (
    lambda path: Path(path.name.removesuffix(".gz")).stem,
    lambda path: path.name,
    lambda path: path.absolute().parent.name,
    str,
)


def name_systems(sheets: Sequence[Sheet], columns: Sequence[Column], options: ReadOptions) -> dict[str, Column]:
    """The columns that may be systems, by name."""
    chosen = [column for name in options.scores for column in _require(name, columns, sheets, option("scores"))]
    chosen = list(dict.fromkeys(chosen)) or [column for column in columns if column.may_be_score]
    for number, sheet in enumerate(sheets):
        if not any(column.file == number for column in chosen):
            raise no_scores(sheet, [column for column in columns if column.file == number])
    names = _default_names(sheets, chosen)
    for name, place in options.system.items():
        matches = _require(place, chosen, sheets, options.say(system=None))
        names[chosen.index(_only(matches, name, options))] = name
    if len(set(names)) < len(names):
        raise InputError(f"Each system needs a name of its own, but they are {listing(names)}. See {option('system')}.")
    return dict(zip(names, chosen, strict=True))


def match_systems(
    sheets: Sequence[Sheet], columns: Sequence[Column], systems: Sequence[str], options: ReadOptions
) -> tuple[dict[str, Column], list[str]]:
    """The columns that hold a model's systems, which are matched by name alone, and a note if one was not."""
    see = options.say(system=None)
    if unknown := [name for name in options.system if name not in systems]:
        raise InputError(f"{see} names {listing(unknown)}, but the model's systems are {listing(systems)}.")
    places = {name: options.system.get(name, name) for name in systems if options.system.get(name) != ABSENT}
    found = {name: _only(matches, name, options) for name in places if (matches := _look_up(places[name], columns))}
    spare = [column for column in columns if column.may_be_score and column not in found.values()]
    spare = [column for column in spare if not column.reason] or spare
    if lost := [name for name in places if name not in found]:
        sheet = sheets[0]
        alone = not options.system and len(systems) == len(sheets) == len(spare) == 1
        # A lone column will do, if it has no name that could be another system's.
        if alone and (sheet.score or not sheet.header or _is_generic(spare[0].name)):
            return {lost[0]: spare[0]}, [f"The scores in {sheet.path} are taken as those of the system {lost[0]!r}."]
        given = dict(options.system)
        in_order = {name: _place(column, columns) for name, column in zip(lost, spare, strict=False)}
        readings = []
        if len(spare) == len(lost):
            readings.append(("they are these, in this order", {"system": given | in_order}))
        if {column.file for column in found.values()} == set(range(len(sheets))):
            readings.append((f"these files lack {listing(lost)}", {"system": given | dict.fromkeys(lost, ABSENT)}))
        raise options.question(
            f"No column or file is named {listing(places[name] for name in lost)}, which the model needs: "
            f"{_contents(sheets)}. Give each system's place as {options.say(system={lost[0]: 'COLUMN'})} or "
            f"{options.say(system={lost[0]: 'FILE'})}.",
            readings,
        )
    if len(set(found.values())) < len(found):
        raise InputError(f"One column is matched to two of the model's systems. Give each its own with {see}.")
    for number, sheet in enumerate(sheets):
        if not any(column.file == number for column in found.values()):
            raise InputError(f"{sheet.path} holds none of the model's systems, {listing(systems)}. See {see}.")
    return found, []


def _look_up(name: str, columns: Sequence[Column]) -> list[Column]:
    """The columns of this name. A file's only system also answers to the name of the file."""

    def answers(column: Column) -> bool:
        files = [file_name(column.path) for file_name in _FILE_NAMES]
        alone = _is_alone(column, columns)
        names = [column.name, *(f"{file}:{column.name}" for file in files)]
        if alone:
            names += files
        return name.removeprefix("#").casefold() in map(str.casefold, names) or (alone and Path(name) == column.path)

    return [column for column in columns if column.name == name] or list(filter(answers, columns))


def _is_alone(column: Column, columns: Sequence[Column]) -> bool:
    scores = [other for other in columns if other.file == column.file and other.may_be_score]
    return ([other for other in scores if not other.reason] or scores) == [column]


def _place(column: Column, columns: Sequence[Column]) -> str:
    """The shortest name that finds this column and no other."""
    names = (column.name, str(column.path), f"{column.path}:{column.name}")
    return next((name for name in names if _look_up(name, columns) == [column]), names[-1])


def _is_generic(column: str) -> bool:
    return plain(column) in ("score", "scores", "llr", "value")


def _default_names(sheets: Sequence[Sheet], columns: Sequence[Column]) -> list[str]:
    distinct = (name for name in _FILE_NAMES if len({name(sheet.path) for sheet in sheets}) == len(sheets))
    file_name = next(distinct, str)
    headings = [column.name.casefold() for column in columns]
    names = []
    for column in columns:
        sheet = sheets[column.file]
        file = file_name(column.path)
        unique = headings.count(column.name.casefold()) == 1
        alone = sum(other.file == column.file for other in columns) == 1
        if len(sheets) == 1 and (sheet.score is None or sheet.layout == "lists"):
            names.append(column.name)
        elif alone and (sheet.score or _is_generic(column.name) or not unique):
            names.append(file)
        else:
            names.append(column.name if unique else f"{file}:{column.name}")
    return names


def _require(name: str, columns: Sequence[Column], sheets: Sequence[Sheet], asked_by: str) -> list[Column]:
    if not (matches := _look_up(name, columns)):
        raise InputError(f"No column of scores is named {name!r} ({asked_by}): {_contents(sheets)}.")
    return matches


def _only(matches: Sequence[Column], system: str, options: ReadOptions) -> Column:
    if len(matches) > 1:
        places = [f"{column.path}:{column.name}" for column in matches]
        readings = [(f"it is in {place}", {"system": {**options.system, system: place}}) for place in places]
        raise options.question(f"More than one column may hold the system {system!r}.", readings)
    return matches[0]


def _contents(sheets: Sequence[Sheet]) -> str:
    return "; ".join(f"{sheet.path} has {listing(sheet.columns)}" for sheet in sheets)
