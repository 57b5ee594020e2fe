"""The validation report's plots, as images that need no file."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from bayesfuse import plots
from bayesfuse.model.model import Model
from bayesfuse.plots.style import new_figure
from bayesfuse.progress import tracked
from bayesfuse.text import only_if
from bayesfuse.validation.result import Validation

_SIZE = (5.0, 4.2)
_DPI = 160
_FITTED = "From the model of all training trials; these values are not held out."
_MOST_CURVES = 6  # single systems on the DET plot; the table has them all


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    address: str
    wide: bool = False


def validation_pictures(validation: Validation) -> list[Picture]:
    labels = validation.trials.is_h1
    llr = validation.llr
    comparison = validation.comparison
    systems = {"Held-out values": llr}
    det = "The two error rates as the threshold moves."
    if comparison is not None:
        best = comparison.alone.loc["cllr"]["value"].nsmallest(_MOST_CURVES).index
        systems = {"Fusion": llr} | {f"{system} alone": validation.system_llr[system] for system in best}
        det += only_if(len(best) < len(validation.system_llr), f" Only the {len(best)} best systems are drawn.")
    drawings = {
        "DET": (partial(plots.det, labels, systems), det),
        "Tippett": (partial(plots.tippett, labels, llr), "How the held-out values are spread in each class."),
        "Empirical cross-entropy": (
            partial(plots.ece, labels, llr),
            "Below the dotted curve, the values are better than none at those prior odds.",
        ),
        "PAV": (partial(plots.pav, labels, llr), "Well-calibrated values lie near the dotted line."),
        "Normalised Bayes error": (
            partial(plots.bayes_error, labels, llr),
            "Above 1, deciding by the values costs more than ignoring them.",
        ),
    }
    pictures = [
        Picture(title, caption, _on_axes(draw))
        for title, (draw, caption) in tracked(drawings.items(), "Drawing the plots", len(drawings))
    ]
    return pictures + _of_model(validation.model) if validation.model.spec.shape.learns else pictures


def _of_model(model: Model) -> list[Picture]:
    if not model.spec.needs_pymc:
        # The last digits of strong values take most of the draws, and a picture does not show them.
        model = model.refit(quick=True)
    values = _on_axes(partial(plots.score_to_bf, model))
    curves = plots.system_curves(model, figure=new_figure())
    return [
        Picture("Score against Bayes factor", _FITTED, values),
        Picture("Each system’s curve", _FITTED, _address(curves), wide=len(curves.axes) > 1),
    ]


def _on_axes(draw: Callable[..., object]) -> str:
    figure = new_figure(_SIZE)
    draw(ax=figure.add_subplot())
    return _address(figure)


def _address(figure: Figure) -> str:
    file = io.BytesIO()
    figure.set_dpi(_DPI)
    # savefig would draw it twice.
    FigureCanvasAgg(figure).print_png(file, metadata={"Software": None})  # type: ignore[no-untyped-call]
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
