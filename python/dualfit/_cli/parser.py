"""The commands, their options and their help."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__

_OVERVIEW = """\
examples:
  dualfit demo
"""

_DEMO = """\
examples:
  dualfit demo
  dualfit demo --adult ~/data/adult --plot adult.png

The Adult files are at https://archive.ics.uci.edu/dataset/2/adult
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(
            **settings, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter
        )

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See '{self.prog} --help'.")


def _command(commands: Any, name: str, purpose: str, examples: str) -> _Parser:
    command: _Parser = commands.add_parser(name, help=purpose, description=purpose, epilog=examples)
    command.add_argument("--json", action="store_true", help="print one JSON object")
    return command


def _add_demo(commands: Any) -> None:
    demo = _command(commands, "demo", "train without and with a requirement, and compare", _DEMO)
    demo.add_argument(
        "--adult",
        metavar="DIR",
        help="run the experiment of Chamon et al. on adult.data and adult.test in this folder",
    )
    demo.add_argument(
        "--plot",
        metavar="FILE",
        default="dualfit-adult.png",
        help="where --adult draws its plots: PNG, SVG or PDF (default: %(default)s)",
    )


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="dualfit",
        description="Train a model that meets the limits you state.",
        epilog=_OVERVIEW,
    )
    parser.add_argument("--version", action="version", version=f"dualfit {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    _add_demo(commands)
    return parser.parse_args(argv or ["--help"])
