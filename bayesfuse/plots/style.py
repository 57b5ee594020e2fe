"""What all figures share. Nothing here reads or sets matplotlib's global settings."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayesfuse.plots.fonts import add_fonts, family_with
from bayesfuse.text import escaped, without_controls
from bayesfuse.writing.atomic import whole_file

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
BLACK = "#000000"
GREY = "#707070"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
H1_COLOUR = BLUE
H2_COLOUR = RED

SIZE = (5.6, 4.2)  # inches: the default 10-point type stays readable at the width of a column
SMALL_TYPE = 9


@dataclass(frozen=True, eq=False)
class Drawing:
    """What a plot drew.

    Attributes
    ----------
    ax : Axes
    lines : dict
        Its curves, by name.
    figure : Figure
        The one that holds `ax`, to save or show.
    """

    ax: Axes
    lines: dict[str, Line2D]

    def __post_init__(self) -> None:
        add_fonts(self.ax)

    @property
    def figure(self) -> Figure:
        figure = self.ax.get_figure(root=True)
        assert figure is not None
        return figure

    def __repr__(self) -> str:
        return f"Drawing(lines={list(self.lines)})"


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """A figure for a file or a report. pyplot does not know it, so it needs no display and no closing."""
    return Figure(figsize=size, layout="constrained")


def axes_for(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The caller's axes, or new ones that pyplot and Jupyter will show; either way with a light grid."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.grid(color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def plain(text: object) -> str:
    """A user's text, to be drawn as written.

    matplotlib reads `$…$` as a formula, and leaves a label that starts with `_` out of the legend. A character
    that no installed font has is shown as its escape, since empty boxes would make all such names look alike.
    """
    shown = without_controls(str(text)).replace("\t", " ").replace("$", r"\$")
    shown = "".join(character if family_with(character) else escaped(character) for character in shown)
    return f"\N{ZERO WIDTH SPACE}{shown}" if shown.startswith("_") else shown


def footnote(ax: Axes, sentences: Iterable[str]) -> None:
    """Write under the x axis's label, a line a sentence, where nothing hides a curve."""
    if text := "\n".join(map(plain, sentences)):
        earlier = [note for note in ax.texts if note.get_gid() == "footnote"]
        ax.annotate(
            text,
            (0.5, 0),
            xycoords=earlier[-1] if earlier else ax.xaxis.label,
            gid="footnote",
            xytext=(0, -5),
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=SMALL_TYPE,
        )


def save_figure(figure: Figure, stem: Path, dpi: int = 150) -> list[Path]:
    """Write STEM.png and STEM.pdf, each whole or not at all."""
    paths = [stem.with_name(f"{stem.name}.{kind}") for kind in ("png", "pdf")]
    for path in paths:
        with whole_file(path) as temporary:
            figure.savefig(temporary, format=path.suffix[1:], dpi=dpi)
    return paths


def score_label(system: str) -> str:
    """For the axis of a system's scores."""
    return plain(system) if "score" in system.casefold() else f"Score of {plain(system)}"
