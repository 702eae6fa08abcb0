"""nearkin explain: the rows behind each answer."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from nearkin.cli import terminal
from nearkin.cli.options import Coverage, Json, K, Model, New, Power, Scale, Source, Weights
from nearkin.cli.reading import with_reading_options
from nearkin.table.options import ReadOptions

if TYPE_CHECKING:
    from nearkin.auto.explanation import Neighbor

_ROWS_A_STEP = 256  # explanations are large, so they are printed as they come


@with_reading_options
def explain(
    source: Source,
    new: New,
    *,
    model: Model = None,
    k: K = None,
    scale: Scale = None,
    p: Power = None,
    weights: Weights = None,
    coverage: Coverage = 0.9,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, help="List this many of the rows; --json has them all.")
    ] = 10,
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Predict each new row, and show the rows behind the answer.

    \b
    nearkin explain sample:penguins bill_length_mm=45 island=Dream
    nearkin explain homes.xlsx area=80 district=North --target rent
    nearkin explain rents.nearkin new.csv
    """
    from nearkin.cli.question import ask, tell_warnings
    from nearkin.cli.recipe import Recipe
    from nearkin.model.intervals import exact_share

    exact_share(coverage)  # before the long work, not after it
    question = ask(source, new, reading, Recipe(model, k, scale, p, weights))
    rows, files = question.rows, question.new.row_names
    steps = (question.model.explain(some, coverage) for some in rows.iter_slices(_ROWS_A_STEP))
    entries, warnings = [], []
    for row, explanation in enumerate(each for step in steps for each in step):
        warnings.append(explanation.warnings)
        if json:
            neighbors = [_as_json(neighbor, question.bitmaps) for neighbor in explanation.neighbors]
            entries.append(question.as_json(row, explanation) | {"neighbors": neighbors})
            continue
        if row:
            terminal.say()
        if rows.height > 1:
            terminal.say(f"New row {row + 1}" + (f": {files[row]}" if files else ""))
        for line in explanation.lines(most=top, first_row=1, compared=not question.bitmaps):
            terminal.say(line)
    if json:
        question.print_json("explanations", entries)
    tell_warnings(warnings, "--json")


def _as_json(neighbor: "Neighbor", bitmap: bool) -> dict[str, Any]:
    entry = vars(neighbor) | {"row": neighbor.row + 1}
    if bitmap:
        captions = {name: value for name, value in neighbor.values.items() if name not in neighbor.parts}
        entry |= {"values": captions, "parts": {"pixels": neighbor.distance}}
    return entry
