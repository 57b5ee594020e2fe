"""`bayesfuse demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesfuse.cli.terminal import say, show
from bayesfuse.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_VALUES = {
    "log10_bf": "exact BF",
    "log10_bf_true": "BF_TRUE",
    "log10_lr_plugin": "plug-in",
    "log10_lr_true": "true LR",
}


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The figure: .png, .pdf or .svg.")] = Path(
        "bayesfuse-demo.png"
    ),
    draws: Annotated[int, typer.Option(help="PyMC draws under each label.")] = 100_000,
    seed: Annotated[int, typer.Option(help="Seed of the simulated scores and of the sampler.")] = 0,
) -> None:
    """Value five cases on simulated scores, by PyMC draws and by the exact route. Needs no files."""
    from bayesfuse.writing.atomic import check_output, whole_file

    if output.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"The figure's name must end in .png, .pdf or .svg, not {output.name!r}.")
    check_output(output)

    from bayesfuse.plots.routes import demo_figure
    from bayesfuse.studies.demo import demo_table

    table = demo_table(draws, seed)
    show(f"{table.attrs['setting']}\n")
    show(f"Values of evidence in log10 (± one Monte Carlo standard error)\n{_values(table)}\n")
    show(f"Diagnostics, the worst over both posteriors\n{_diagnostics(table)}")
    with whole_file(output) as temporary:
        demo_figure(table).savefig(temporary, dpi=150)
    say(f"\nSaved {output}.")


def _values(table: "pd.DataFrame") -> str:
    shown = table[list(_VALUES)].rename(columns=_VALUES).map("{:.4f}".format)
    for name in ("bf2", "bf1"):
        pairs = zip(table[f"log10_{name}"], table[f"log10_{name}_error"], strict=True)
        shown.insert(0, name.upper(), [f"{value:.4f} ± {error:.4f}" for value, error in pairs])
    return shown.reset_index().to_string(index=False)


def _diagnostics(table: "pd.DataFrame") -> str:
    columns = {
        "R-hat": table["r_hat"].map("{:.4f}".format),
        "ESS": table["ess"].map("{:,.0f}".format),
        "divergent": table["divergence_rate"].map("{:.3%}".format),
        "Pareto k": table["pareto_k"].map("{:.2f}".format),
        "BF1 reliable": table["bf1_reliable"].map({True: "yes", False: "NO"}),
        "BF2 reliable": table["bf2_reliable"].map({True: "yes", False: "NO"}),
    }
    return table[[]].assign(**columns).reset_index().to_string(index=False, col_space=7)
