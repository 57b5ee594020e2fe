"""`bayesfuse reproduce bayes-factors`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from bayesfuse.cli.options import Panel
from bayesfuse.cli.terminal import say
from bayesfuse.errors import InputError

_SIZE = Panel("Size of the study")
_MODEL = Panel("The simulated model")
_RUN = Panel("Where it runs")


def bayes_factors(
    output: Annotated[Path, Option("--output", "-o", help="Folder for results.nc, the figure and the findings.")],
    sampler: Annotated[
        Literal["exact", "pymc"],
        Option(help="exact: importance sampling. pymc: the paper's BF1 and BF2 from posterior draws."),
    ] = "exact",
    prior: Annotated[
        Literal["normal", "induced"],
        Option(help="normal: on standardised coefficients. induced: from the prior on the means (pymc only)."),
    ] = "normal",
    prior_sd: Annotated[float, Option(help="The sd of the normal prior.")] = 5.0,
    seed: Annotated[int, Option(help="Seed of the simulated scores and of the sampler.")] = 0,
    sizes: Annotated[str | None, _SIZE("N,N,...", "Algorithm 1's n. By default ten, from 10 to 5,000.")] = None,
    replicates: Annotated[int, _SIZE.with_default("Algorithm 1's, at each n and x*.")] = 30,
    n1: Annotated[int, _SIZE.with_default("Algorithm 2's H1 trials.")] = 500,
    n2: Annotated[int, _SIZE.with_default("Algorithm 2's H2 trials.")] = 1000,
    comparison_replicates: Annotated[int, _SIZE.with_default("Algorithm 2's, at each x*.")] = 100,
    draws: Annotated[int, _SIZE.with_default("Draws under each label (pymc).")] = 100_000,
    cases: Annotated[str | None, _MODEL("X,X,...", "The values of x*. By default five that span the scores.")] = None,
    mu1: Annotated[float, _MODEL.with_default("Mean score under H1.")] = 1.5,
    mu2: Annotated[float, _MODEL.with_default("Mean score under H2.")] = 0.0,
    sigma: Annotated[float, _MODEL.with_default("The sd of the scores.")] = 1.0,
    delta1: Annotated[float, _MODEL.with_default("Prior mean of mu1.")] = 1.5,
    delta2: Annotated[float, _MODEL.with_default("Prior mean of mu2.")] = 0.0,
    nu: Annotated[float, _MODEL.with_default("Prior variance of each mean, over sigma².")] = 10.0,
    plain: Annotated[bool, _RUN.flag("--plain", "Sample the plain PyMC model, which is far slower.")] = False,
    jobs: Annotated[int | None, _RUN("N", "Worker processes. By default one a core.")] = None,
    dask: Annotated[str | None, _RUN.with_default("A Dask scheduler's address, or 'local' to start one.")] = None,
) -> None:
    """The Bayes factor paper's two simulations, its Figure 1 and a test of each of its findings.

    Run it again on the same folder to resume, or to redraw a finished study.
    """
    from bayesfuse.studies.bayes_factors import Study, run_study

    study = Study(
        sampler=sampler,
        prior=prior,
        prior_sd=prior_sd,
        cases=Study.cases if cases is None else _numbers("--cases", cases, float),
        sizes=Study.sizes if sizes is None else _numbers("--sizes", sizes, int),
        replicates=replicates,
        counts=(n1, n2),
        comparison_replicates=comparison_replicates,
        means=(mu1, mu2),
        sigma=sigma,
        prior_means=(delta1, delta2),
        nu=nu,
        draws=draws,
        accelerate=not plain,
        seed=seed,
    )
    results = run_study(study, output, jobs=jobs, dask=dask)

    from rich.console import Console
    from rich.markdown import Markdown

    from bayesfuse.plots.bayes_factor_study import bayes_factor_figure
    from bayesfuse.plots.style import save_figure
    from bayesfuse.studies.bayes_factors import findings_markdown
    from bayesfuse.writing.atomic import whole_file

    save_figure(bayes_factor_figure(results), output / "figure1")
    report = findings_markdown(results)
    with whole_file(output / "findings.md") as temporary:
        temporary.write_text(report, encoding="utf-8")
    Console().print(Markdown(report))
    say(f"In {output}: results.nc, figure1.png, figure1.pdf and findings.md.")


def _numbers[T: (int, float)](option: str, text: str, kind: Callable[[str], T]) -> tuple[T, ...]:
    try:
        return tuple(sorted({kind(word) for word in text.split(",")}))
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{option} takes {wanted} with commas between them, not {text!r}.") from None
