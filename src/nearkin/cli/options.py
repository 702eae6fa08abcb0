"""Options that several commands share, besides those for reading."""

from typing import Annotated, Literal

import typer

Scale = Annotated[
    Literal["zscore", "minmax", "none"],
    typer.Option(
        "--scale",
        metavar="HOW",
        help="How numbers are made comparable: zscore, minmax or none. Categories differ by 0 or 1.",
    ),
]
Power = Annotated[
    float,
    typer.Option("-p", metavar="P", help="1 is Manhattan, 2 is Euclidean, inf is the largest difference."),
]
Weights = Annotated[
    Literal["uniform", "distance"],
    typer.Option("--weights", metavar="HOW", help="uniform for equal votes, or distance for 1 / distance."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
