"""The report of a case: one sheet with one number, and on request an annex with the others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from unicodedata import east_asian_width

from markupsafe import Markup

from bayesfuse import __version__
from bayesfuse.arrays import PathLike
from bayesfuse.casework.case import CHECK_DRAWS, Case
from bayesfuse.casework.limits import LEVEL, METHOD_NAMES
from bayesfuse.casework.verbal import VerbalScale
from bayesfuse.errors import InputError, option
from bayesfuse.model.display import describe_prior
from bayesfuse.reports.case_words import cautions, has_failed, headline, held_by, item_name, notes, statement, verbal
from bayesfuse.reports.measured import MeasuredTable
from bayesfuse.reports.pages import render
from bayesfuse.reports.tippett import Tippett
from bayesfuse.validation.plan import MAX_DESCRIPTION
from bayesfuse.writing.atomic import whole_file

MAX_TITLE = 150  # characters, so that the report fits one page
# A report's height in points is estimated from its rows and its text. Chromium's was at most 16% more.
_ROW_HEIGHT = 1.72
_TEXT_HEIGHT = 0.0012
_PAGE_HEIGHT = 600  # A Letter page has 718.
_LEAST_TYPE = 7.5  # points. A report of several items takes a second page, rather than smaller type.
_TYPE_OF_TWO_PAGES = 8.5
_PLOT_ROWS = 10  # the height of the Tippett plot
_MOST_DRAWN = 10  # systems whose training scores the annex shows


@dataclass(frozen=True)
class Propositions:
    """The user's words on a case.

    Parameters
    ----------
    h1, h2 : str
        The two propositions.
    title, examiner, date : str, optional
        The case's name, who evaluated it, and when.
    population : str, optional
        The reference population; by default, as the validation described it.
    information : str, optional
        The items compared, and the case information that the evaluation assumes.

    Examples
    --------
    >>> Propositions("The suspect is the speaker.", "Another man is the speaker.", title="Call 4").title
    'Call 4'
    """

    h1: str
    h2: str
    title: str = ""
    examiner: str = ""
    date: str = ""
    population: str = ""
    information: str = ""

    def __post_init__(self) -> None:
        if not self.h1.strip() or not self.h2.strip() or self.h1.strip() == self.h2.strip():
            raise InputError("A case report needs two different propositions, H1 and H2, in words.")
        for name, text in vars(self).items():
            most = MAX_TITLE if name in ("title", "examiner", "date") else MAX_DESCRIPTION
            if len(text) > most:
                raise InputError(f"To fit one page, {option(name)} may have {most} characters, not {len(text)}.")


def write_case(
    case: Case | Sequence[Case],
    propositions: Propositions,
    path: PathLike,
    scale: VerbalScale | None = None,
    origin: str = "",
    inputs: Iterable[PathLike] = (),
    *,
    annex: bool = False,
) -> None:
    """Write a case's report as one self-contained HTML file.

    Parameters
    ----------
    case : Case, or several
        From `assess_case`, or from `assess_items`.
    propositions : Propositions
    path : path
    scale : VerbalScale, optional
        The words for the value's strength.
    origin : str, optional
        Where the scores came from.
    inputs : paths, optional
        Files that must not be overwritten.
    annex : bool
        Add a page with the figures behind the value. A case that was checked by sampling always has it.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> from bayesfuse.validation import assess_case
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> write_case(assess_case(fusion.model_, [3.0]), Propositions("Same speaker", "Another speaker"), "case.html")
    """
    cases = [case] if isinstance(case, Case) else list(case)
    # Several items share one set of error rates: that of the commonest numbers of measurements.
    case = max(cases, key=lambda each: sum(other.item_counts == each.item_counts for other in cases))
    scale = scale or VerbalScale()
    population = propositions.population.strip() or (case.validation.population.strip() if case.validation else "")
    facts = {
        "Population": population or "not stated",
        "Case information": propositions.information.strip() or "not stated",
        "Conditions": "; ".join(f"{name} = {text}" for name, text in case.context.items()),
        "Examiner": propositions.examiner,
        "Date": propositions.date,
    }
    fill = partial(
        render,
        "case.html",
        case=case,
        cases=cases,
        measured=MeasuredTable.of(cases),
        item_name=item_name,
        verbal=partial(verbal, scale=scale),
        held_by=held_by,
        notes=notes(cases),
        propositions=propositions,
        headline=headline(case),
        statement=statement(case),
        failed=has_failed(case),
        tippett=Tippett.of(case.tails, [each.log10_bf_reported for each in cases if not each.why_not_evaluated]),
        facts=facts,
        prior=describe_prior(case.model),
        cautions=cautions(cases),
        methods=METHOD_NAMES,
        level=f"{LEVEL:.0%}",
        scale=scale,
        origin=origin,
        most_drawn=_MOST_DRAWN,
        draws=CHECK_DRAWS,
        version=__version__,
    )
    size = _type_size(fill(annex=False, type_size=0))
    if len(cases) > 1 and size < _LEAST_TYPE:
        size = _TYPE_OF_TWO_PAGES
    page = fill(annex=annex or bool(case.checks), type_size=size)
    with whole_file(path, inputs) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _type_size(page: str) -> float:
    """The largest type, up to 10.5 points, at which the report should fit one sheet."""
    text = Markup(page.partition("</head>")[2]).striptags()
    characters = len(text) + sum(east_asian_width(character) == "W" for character in text)
    rows = page.count("<tr>") + _PLOT_ROWS * page.count("<svg")
    for size in (tenths / 10 for tenths in range(105, 39, -1)):
        if _ROW_HEIGHT * rows * size + _TEXT_HEIGHT * characters * size**2 <= _PAGE_HEIGHT:
            break
    return size
