"""Each kind of work beside its peer: time, peak memory, and the largest error in log10 against a slow reference.

A goal is the most that our time may be, over the peer's.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayesfuse.arrays import Floats
from benchmarks import jobs, plain, reference, release
from benchmarks.data import PAPER_CASES
from benchmarks.jobs import SHAPES, Shape
from benchmarks.measure import Measured, apart, command, print_row

HEADER = "work", "shape", "bayesfuse", "peer", "the peer's", "ratio of times", "goal", "error"
_TWELVE = partial(jobs.fusion, partial(jobs.bayes_factors, "curved"), 15_928, 21_692, 12)
_AGAINST_RELEASE: dict[str, tuple[str, Shape, Callable[[], Measured[Any]], str]] = {
    "paper": ("fit 500 + 1,000, five cases", "curved", partial(jobs.paper_values, "curved"), "1, better 1/3"),
    "twelve": ("fit 15,928 × 12, value 21,692", "curved", _TWELVE, "1, better 1/3"),
    "conditions": ("one system in 200 conditions", "curved", jobs.many_conditions, "1/5, better 1/20"),
    "patterns": ("12 systems, cases lack a tenth", "curved", jobs.many_patterns, "1/5, better 1/20"),
    "sampled": ("`sample_augmented`", "linear", partial(jobs.paper_sampled, "linear"), "3"),
}


def _row(
    work: str, shape: str, ours: Measured[Any], peer: str, theirs: Measured[Any], goal: str, error: str = ""
) -> None:
    ratio = ours.seconds / theirs.seconds
    print_row([work, shape, ours, peer, theirs, f"{ratio:.2f}" if ratio > 0.1 else f"1/{1 / ratio:,.0f}", goal, error])


def _error(found: Floats | float, exact: Floats | float) -> str:
    return f"{np.abs(np.subtract(found, exact)).max():.1g}"


def _quicker_solver(job: Callable[[jobs.Method], Measured[Floats]]) -> tuple[str, Measured[Floats]]:
    peers = {f"scikit-learn, {name}": apart(partial(job, partial(jobs.plug_in, name))) for name in jobs.SOLVERS}
    return min(peers.items(), key=lambda item: item[1].seconds)


def _bayesfuse(line: str, folder: Path, repeats: int = 1) -> Measured[None]:
    return command(["-m", "bayesfuse", *line.split()], folder, repeats)


def against_pymc(shape: Shape) -> None:
    """The peer is timed on one case. Its value is the curved shape's reference."""
    ours, peer = apart(partial(jobs.paper_values, shape)), apart(partial(plain.last_case, shape))
    (peer_value, peer_effective), linear = peer.result, shape == "linear"
    exact = apart(jobs.paper_reference) if linear else np.array([peer_value])
    error = _error(ours.result[-len(exact) :], exact)
    five = replace(peer, seconds=peer.seconds * len(PAPER_CASES))
    goal = "1/5,000" if linear else "1/1,000"
    _row("fit 500 + 1,000, five cases", shape, ours, "plain PyMC, one case × 5", five, goal, error)
    sampled = apart(partial(jobs.paper_sampled, shape))
    value, effective = sampled.result
    work, error = f"`sample_augmented`, {plain.DRAWS:,} draws", _error(value, exact[-1])
    _row(work, shape, sampled, "plain PyMC", peer, "", error)
    alike = replace(peer, seconds=peer.seconds * effective / peer_effective)
    _row(work, shape, sampled, "plain PyMC, as many effective draws", alike, "")


def against_scikit_learn(trials: int, cases: int, systems: int, goals: tuple[str, str]) -> None:
    """The goals are the curved and the linear shape's. Only the linear has a reference at these sizes."""
    run = partial(jobs.fusion, trials=trials, cases=cases, systems=systems)
    solver, peer = _quicker_solver(run)
    exact = apart(partial(jobs.fusion_reference, trials, cases, systems))
    for shape, goal in zip(SHAPES, goals, strict=True):
        ours = apart(partial(run, partial(jobs.bayes_factors, shape)))
        error = _error(ours.result, exact) if shape == "linear" else ""
        _row(f"fit {trials:,} × {systems}, value {cases:,}", shape, ours, solver, peer, goal, error)


def against_plain_program(data: Path) -> None:
    for name in ("deepface", "shoeprints", jobs.FORTY) if data.is_dir() else (jobs.FORTY,):
        methods = partial(jobs.bayes_factors, "curved"), reference.curved
        ours, peer = (apart(partial(jobs.small_set, method, name, data)) for method in methods)
        _row(f"fit 100 + 100 of {name}, and value", "curved", ours, "the plain program", peer, "1, better 1/3")


def against_release(work: str, shape: Shape, job: Callable[[], Measured[Any]], goal: str) -> None:
    with release.source() as folder:
        _row(work, shape, apart(job), release.NAME, apart(job, folder), goal)


def validation_against_release(data: Path, name: str, file: str, options: str = "") -> None:
    """A command takes bayesfuse from the folder that it runs in, if it is there."""
    if not (data / file).exists():
        print_row([f"{name}, `validate`", f"skipped: not in {data}", *[""] * (len(HEADER) - 2)])
        return
    with tempfile.TemporaryDirectory() as empty, release.source() as old:
        runs = []
        for folder in (Path(empty), old):
            (folder / "data").symlink_to(data.resolve())
            runs.append(_bayesfuse(f"validate data/{file} {options} -o validation", folder, 3))
    _row(f"{name}, `validate`", "curved", runs[0], release.NAME, runs[1], "1/3, better 1/10")


def with_structure() -> None:
    for shape in SHAPES:
        run = partial(jobs.structured, shape, 20_000, 2)
        without = apart(run)
        for name, job in (("ten conditions", partial(run, conditions=10)), ("two kinds", partial(run, kinds=2))):
            _row(f"fit 20,000 × 2 with {name}, value 1,000", shape, apart(job), "the same without", without, "3")


def from_saved_models() -> None:
    peer = apart(jobs.small_fit)
    with tempfile.TemporaryDirectory() as name:
        apart(partial(jobs.write_small_table, folder := Path(name)))
        for shape in SHAPES:
            _bayesfuse(f"fit table.csv --shape {shape} -o {shape}.nc", folder)
            for kind in ("ordinary", "extreme"):
                ours = apart(partial(jobs.one_case, folder / f"{shape}.nc", kind == "extreme"))
                _row(f"one {kind} case, saved model", shape, ours, "scikit-learn, fit 1,000 × 3", peer, "1/100")


def against_imports() -> None:
    with tempfile.TemporaryDirectory() as name:
        apart(partial(jobs.write_small_table, folder := Path(name)))
        peer = "import scikit-learn, pandas", command(["-c", "import sklearn.linear_model, pandas"], folder, 3)
        _row("`bayesfuse --help`", "", _bayesfuse("--help", folder, 3), *peer, "0.5")
        for shape in SHAPES:
            lines = {f"fit table.csv --shape {shape} -o model.nc": "2", "apply model.nc table.csv -o out.csv": "1"}
            for line, goal in lines.items():
                _row(f"`bayesfuse {line.split()[0]}`, 1,000 × 3", shape, _bayesfuse(line, folder, 3), *peer, goal)


def on_bssr1(data: Path, work: str, lines: list[str]) -> None:
    """Whole commands on separated classes, where no closed form holds. `{shape}` in a line stands for each."""
    if not (data / "bssr1").is_dir():
        print_row([f"BSSR1, {work}", f"skipped: not in {data}", *[""] * (len(HEADER) - 2)])
        return
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "bssr1").symlink_to((data / "bssr1").resolve())
        runs = [[_bayesfuse(line.format(shape=shape), Path(name)) for line in lines] for shape in SHAPES]
    curved, linear = (Measured(sum(r.seconds for r in run), max(r.megabytes for r in run), None) for run in runs)
    _row(f"BSSR1, {work}", "curved", curved, "the linear shape", linear, "1")


def against_llreval() -> None:
    ours, peer = (apart(partial(jobs.metrics, ours)) for ours in (True, False))
    _row("Cllr, minCllr, EER of 10 million", "", ours, "llreval", peer, "1", _error(ours.result, peer.result))


def against_refits() -> None:
    ours = apart(partial(jobs.leave_two_out, None))
    _row("leave two out, 5,050 pairs", "linear", ours, *_quicker_solver(jobs.leave_two_out), "1")


def named_jobs(data: Path) -> dict[str, Callable[[], None]]:
    training = "bssr1/train.csv --sources enrol,probe --shape {shape}"
    fit_and_apply = [f"fit {training} -o model.nc", "apply model.nc bssr1/test.csv -o out.csv"]
    return {
        **{f"paper-{shape}": partial(against_pymc, shape) for shape in SHAPES},
        "twelve": partial(against_scikit_learn, 15_928, 21_692, 12, ("", "20")),
        "million-twelve": partial(against_scikit_learn, 10**6, 10**6, 12, ("4.5, better 2", "3")),
        "million-one": partial(against_scikit_learn, 10**6, 10**6, 1, ("1.5, better 1", "2")),
        "forty": partial(against_scikit_learn, 10**5, 10**5, 40, ("30, better 10", "")),
        "small": partial(against_plain_program, data),
        **{f"release-{name}": partial(against_release, *job) for name, job in _AGAINST_RELEASE.items()},
        "release-bssr1": partial(validation_against_release, data, "BSSR1", "bssr1/train.csv", "--sources enrol,probe"),
        "release-pan20": partial(validation_against_release, data, "PAN20", "pan20/scores.csv.gz"),
        "structure": with_structure,
        "one-case": from_saved_models,
        "start-up": against_imports,
        "bssr1-apply": partial(on_bssr1, data, "`fit` and `apply`", fit_and_apply),
        "bssr1-validate": partial(on_bssr1, data, "`validate`", [f"validate {training} -o {{shape}}"]),
        "metrics": against_llreval,
        "leave-out": against_refits,
    }
