"""A table's rows as points, coloured by the target: on one pair of columns, or on a grid of pairs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nearkin.draw.cloud import MOST_MARKS, draw_cloud
from nearkin.draw.colouring import Colouring
from nearkin.draw.lettering import literal, make_literal, wrapped
from nearkin.draw.rulers import Ruler
from nearkin.draw.separation import Separation
from nearkin.draw.style import MUTED, new_axes, new_figure, styled
from nearkin.draw.variables import Dataset, Variable, read_dataset
from nearkin.errors import InputError
from nearkin.table.table import Kind
from nearkin.table.wording import counted, quoted

Column = str | int | None
MOST_IN_A_GRID = 8
USUAL_IN_A_GRID = 4


def plot_data(
    table: Any,
    target: Any = None,
    x: Column = None,
    y: Column = None,
    *,
    task: str | None = None,
    regions: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A scatter plot of two columns, coloured by the target. Returns the axes.

    Parameters
    ----------
    table : a pandas, Polars or Arrow table or a NumPy array, with text, dates and blanks as they are.
    target : a column's name, or one value for each row.
    x, y : columns, by name or position. Any that is not given is the one that separates the target best.
    task : "classification" or "regression"; guessed from the target.
    regions : an estimator. A copy learns from the two columns, and its answers colour the background.
    """
    data = read_dataset(table, target, task)
    pair = choose_pair(data, x, y)
    return draw_scatter(ax or new_axes(pyplot=True), data, *pair, regions)


def plot_pairs(
    table: Any,
    target: Any = None,
    columns: int | Sequence[str | int] = USUAL_IN_A_GRID,
    *,
    task: str | None = None,
    ax: Any = None,
) -> np.ndarray:
    """A scatter plot for each pair of some columns: those named, or that many of the best.

    For n columns, `ax` is a grid of n - 1 by n - 1 axes. The grid is returned.
    """
    data = read_dataset(table, target, task)
    shown = choose_few(data, columns)
    return draw_pairs(new_grid(len(shown), pyplot=True) if ax is None else ax, data, shown)


def choose_pair(data: Dataset, x: Column, y: Column) -> tuple[Variable, Variable]:
    """A lone column is set against the target or, if there is none, against the order of the rows."""
    given = [data.variable(column) for column in (x, y) if column is not None]
    if len(given) == 2:
        if given[0] is given[1]:
            raise InputError(f"x and y are both {quoted(given[0].name)}. Name two columns, or only one.")
        return given[0], given[1]
    free = [column for column in data.features() if column not in given]
    if len(given) + len(free) < 2:
        order = Variable("row", Kind.NUMBER, np.arange(1.0, data.table.rows + 1))
        first, second = [*given, *free, data.target if data.target and data.target not in given else order][
            :2
        ]
    elif data.target is None:
        first, second = [*given, *free][:2]
    elif given == [data.target]:
        first, second = data.target, max(free, key=Separation(data.target).score)
    elif given:
        first, second = given[0], Separation(data.target).best_partner(given[0], free)
    else:
        first, second = Separation(data.target).best_pair(free)
    return (second, first) if y is not None else (first, second)


def choose_few(data: Dataset, columns: int | Sequence[str | int]) -> list[Variable]:
    columns = [columns] if isinstance(columns, str) else columns
    count = columns if isinstance(columns, int) else len(columns)
    if not 2 <= count <= MOST_IN_A_GRID:
        raise InputError(f"A grid of pairs takes 2 to {MOST_IN_A_GRID} columns, not {count}.")
    if not isinstance(columns, int):
        return [data.variable(column) for column in columns]
    free = data.features()
    if len(free) < 2:
        return list(choose_pair(data, None, None))
    return Separation(data.target).best_few(free, count) if data.target else free[:count]


@styled()
def draw_scatter(
    axes: Axes,
    data: Dataset,
    x: Variable,
    y: Variable,
    model: Any = None,
    describe: Callable[[Any], str] = repr,
) -> Axes:
    """`describe` puts the fitted model into words."""
    rulers, colouring = (Ruler(x, 1), Ruler(y, 2)), Colouring(data.target, data.table.rows)
    remarks = _remarks(data, rulers)
    if model is not None:
        from nearkin.draw.regions import draw_regions

        if data.target is None:
            raise InputError("Regions show what a model would predict. Give the target too.")
        fitted = draw_regions(axes, *rulers, colouring, model)
        lone = data.target in (x, y)
        shown = "The line is" if lone and colouring.scale else "The background is"
        source = "one column" if lone else "these two columns"
        remarks.insert(1, f"{shown} what a model of {source} predicts: {' '.join(describe(fitted).split())}.")
    draw_cloud(axes, *rulers, colouring)
    if colouring.scale is None or data.target not in (x, y):
        colouring.add_key(axes)
    below: dict[str, Any] = {
        "xycoords": ("axes fraction", axes.xaxis.label),
        "textcoords": "offset points",
        "va": "top",
    }
    axes.annotate(wrapped(" ".join(remarks), 84, 5), (0, 0), (0, -7), size=8, color=MUTED, **below)
    make_literal(axes)
    return axes


@styled()
def new_grid(columns: int, *, pyplot: bool = False) -> np.ndarray:
    side = columns - 1
    figure = new_figure(*((7.2, 4.8) if side == 1 else (2.3 * side + 1.4, 2.1 * side + 1.2)), pyplot=pyplot)
    return figure.subplots(side, side, squeeze=False)


@styled()
def draw_pairs(grid: Any, data: Dataset, shown: list[Variable]) -> np.ndarray:
    """Each pair once, in the lower triangle. The key stands in the empty corner."""
    side, grid = len(shown) - 1, np.atleast_2d(grid)
    if grid.shape != (side, side):
        raise InputError(f"The pairs of {len(shown)} columns need a grid of {side} by {side} axes.")
    if side == 1:
        draw_scatter(grid[0, 0], data, shown[0], shown[1])
        return grid
    rulers = [Ruler(column, seed) for seed, column in enumerate(shown, start=1)]
    colouring = Colouring(data.target, data.table.rows)
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.set_axis_off()
            continue
        draw_cloud(axes, rulers[column], rulers[row + 1], colouring, compact=True)
        axes.tick_params(which="both", labelbottom=row == side - 1, labelleft=column == 0)
        for axis, is_outer in ((axes.xaxis, row == side - 1), (axes.yaxis, column == 0)):
            axis.label.set_visible(is_outer)
            axis.get_offset_text().set_alpha(float(is_outer))
    colouring.add_key(grid[0, -1], loc="upper left", bbox_to_anchor=(0, 1))
    if key := grid[0, -1].get_legend():
        key.set_in_layout(side == 2)
    remarks = wrapped(" ".join(_remarks(data, rulers)), 36 * side, 5)
    make_literal(grid[0, 0].figure.supxlabel(remarks, x=0.01, ha="left", size=8, color=MUTED))
    for axes in grid.flat:
        make_literal(axes)
    return grid


def _remarks(data: Dataset, rulers: Sequence[Ruler]) -> list[str]:
    """Whatever the picture does that a reader could not guess."""
    remarks = [f"{counted(data.table.rows, 'row')}."]
    if data.table.rows > MOST_MARKS:
        remarks.append("The stronger the colour, the more rows.")
    if data.target and data.target.kind is Kind.NUMBER and len(data.target.filled) < data.table.rows:
        remarks.append(f"Grey rows have a blank {literal(data.target.name, 30)}.")
    if any(ruler.spread for ruler in rulers):
        remarks.append("Rows that share a value are spread a little.")
    wild = (
        (counted(each.wild, "extreme value"), literal(each.variable.name, 30)) for each in rulers if each.wild
    )
    return remarks + [f"The edge stands for {count} of {name}." for count, name in wild]
