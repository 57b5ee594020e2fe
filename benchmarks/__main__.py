"""Run the benchmarks and print their tables as Markdown. Nothing else should be running."""

import argparse
import os
import platform
from pathlib import Path

from benchmarks import calibration, quality, reading, scaling, speed

PARTS = ("speed", "scaling", "reading", "quality", "calibration")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="default: all")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the real scores, for quality")
    parser.add_argument("--output", type=Path, default=Path("out"), help="folder for the quality plot and values")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for part in options.parts or PARTS:
        print(f"\n## {part.capitalize()}")
        if part == "quality":
            quality.main(options.data, options.output)
        else:
            {"speed": speed.main, "scaling": scaling.main, "reading": reading.main, "calibration": calibration.main}[
                part
            ]()


if __name__ == "__main__":
    main()
