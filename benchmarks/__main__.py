"""Run benchmarks by name, and print their tables as Markdown."""

import argparse
from importlib import import_module
from pathlib import Path

BENCHMARKS = [
    "accuracy",
    "others",
    "kernels",
    "commands",
    "wide",
    "tall",
    "scaling",
    "report",
    "reasons",
    "sql",
    "gate",
    "next_month",
    "papers",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds tasks.json")
parser.add_argument(
    "names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default all"
)
arguments = parser.parse_args()
for name in set(arguments.names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {name!r}")
for name in arguments.names or BENCHMARKS:
    import_module(f"benchmarks.{name}").run(arguments.data.resolve())
