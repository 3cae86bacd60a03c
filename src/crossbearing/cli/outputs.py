"""The options that say where results go."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Option

from crossbearing.cli.options import File, Force, option

_TRACK = "Follow sources from block to block; adds their numbers and smoothed bearings."


@dataclass(frozen=True)
class Outputs:
    form: Annotated[
        Literal["table", "csv", "json", "sigmf"] | None,
        Option("--format", help="Default: by the suffix of --output, or else a table."),
    ] = None
    output: Annotated[File, option("FILE", "Default: standard output.", "--output", "-o")] = None
    plot: Annotated[File, option("FILE", "Draw the result as .png, .svg or .pdf.")] = None
    track: Annotated[bool, Option("--track", help=_TRACK)] = False
    force: Force = False
