"""Options that several commands share, besides those for reading."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A model saved by fit, or DATA to learn from on the spot.")
]
New = Annotated[
    list[str],
    typer.Argument(metavar="NEW", help="A file of new rows, or one row typed as area=80 district=North."),
]
Model = Annotated[
    Literal["knn", "tree", "id3"] | None,
    typer.Option("--model", metavar="NAME", help="knn for neighbours, tree for one small tree, or id3."),
]
K = Annotated[
    int | None, typer.Option("-k", metavar="K", min=1, help="How many neighbours vote; chosen from the data.")
]
Scale = Annotated[
    Literal["learned", "zscore", "minmax", "none"] | None,
    typer.Option(
        "--scale",
        metavar="HOW",
        help="learned (the default) weighs each column by what it says of the target. "
        "zscore, minmax and none give the textbook kNN.",
    ),
]
POWER = typer.Option("-p", metavar="P", help="1 is Manhattan, 2 is Euclidean, inf is the largest difference.")
Power = Annotated[float | None, POWER]
Weights = Annotated[
    Literal["uniform", "distance"] | None,
    typer.Option("--weights", metavar="HOW", help="uniform for equal votes, or distance for 1 / distance."),
]
MaxDepth = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="The most splits between a tree's root and a leaf.")
]
MaxLeaves = Annotated[int | None, typer.Option(metavar="N", min=1, help="The most leaves of a tree.")]
Criterion = Annotated[
    Literal["entropy", "gain_ratio", "gini"] | None,
    typer.Option(
        metavar="NAME", help="How a tree splits classes: entropy (the default), gain_ratio or gini."
    ),
]
Prune = Annotated[
    bool | None,
    typer.Option("--prune/--no-prune", help="With --no-prune, a tree is greedy and grown in full."),
]
Coverage = Annotated[
    float, typer.Option(metavar="SHARE", help="The share of true values that an interval should hold.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write a page to send, such as report.html.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Work on the Dask cluster at this address, such as tcp://host:8786."
    ),
]
