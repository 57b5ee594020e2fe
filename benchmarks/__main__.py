"""Run the benchmarks and print their tables as Markdown. While times are taken, nothing else should be running."""

import argparse
import os
import platform
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from benchmarks import scaling, speed
from benchmarks.measure import print_header

PARTS = (
    "speed",
    "scaling",
    "sampling",
    "reading",
    "truth",
    "quality",
    "measurements",
    "selection",
    "accuracy",
    "subsets",
    "pooling",
    "coverage",
    "calibration",
    "prior_scale",
)


def _table(header: Sequence[str], jobs: Mapping[str, Callable[[], None]], only: Sequence[str]) -> None:
    if chosen := [job for name, job in jobs.items() if name in only or not only]:
        print_header(*header)
        for job in chosen:
            job()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    names = [*speed.named_jobs(Path()), *scaling.JOBS]
    parser.add_argument("parts", nargs="*", choices=PARTS, help="default: all")
    parser.add_argument("--only", nargs="+", default=[], choices=names, help="these jobs of speed and scaling")
    parser.add_argument("--again", nargs="+", default=[], metavar="METHOD", help="redo these methods' stored quality")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the real scores")
    parser.add_argument("--output", type=Path, default=Path("out"), help="folder for the quality plot and values")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for part in options.parts or (PARTS[:2] if options.only else PARTS):
        print(f"\n## {part.capitalize()}")
        # The others are imported late, since each timed process starts from this one's peak memory.
        if part == "speed":
            _table(speed.HEADER, speed.named_jobs(options.data), options.only)
        elif part == "scaling":
            _table(scaling.HEADER, scaling.JOBS, options.only)
        elif part == "quality":
            import_module("benchmarks.quality.report").main(options.data, options.output, options.again)
        elif part in ("sampling", "measurements", "selection", "accuracy", "subsets", "pooling"):
            import_module(f"benchmarks.{part}").main(options.data)
        else:
            import_module(f"benchmarks.{part}").main()


if __name__ == "__main__":
    main()
