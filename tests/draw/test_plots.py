from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_rgb
from sklearn.linear_model import LinearRegression

import nearkin
from nearkin import InputError
from nearkin.draw import plot_bitmaps, plot_data, plot_pairs, plot_trace, to_svg
from nearkin.draw.style import PALETTE, new_axes, new_figure
from nearkin.trace import trace_search


def plotted(*arguments, **options):
    axes = new_axes()
    assert plot_data(*arguments, **options, ax=axes) is axes
    return axes


def pair(axes):
    return axes.get_xlabel(), axes.get_ylabel()


def key(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.fixture
def noise():
    return pl.DataFrame(np.random.default_rng(0).normal(size=(400, 7)), schema=list("abcdefg"))


def test_the_best_pair_may_be_two_columns_that_say_nothing_alone(noise):
    table = noise.with_columns(code=pl.Series(np.arange(400) % 130).cast(pl.String))
    assert pair(plotted(table, (noise["c"] * noise["f"]) > 0)) == ("c", "f")
    assert pair(plotted(table, noise["b"] * noise["g"], y="b")) == ("g", "b")
    assert pair(plotted(noise.to_numpy(), (noise["d"] + noise["e"]).to_numpy())) == ("x3", "x4")


def test_every_row_has_a_place_in_view():
    table = pl.DataFrame(
        {
            "day": [date(2024, 1, 1), None, date(2024, 3, 1), date(2024, 2, 1)],
            "kind": ["a", "b", None, "a"],
            "class": ["9", "10", "9", None],
        }
    )
    for axes in (
        plotted(each, "class", "day", "kind") for each in (table, table.to_pandas(), table.to_arrow())
    ):
        places = axes.collections[0].get_offsets()
        assert len(places) == 4 and all(axes.viewLim.contains(*place) for place in places)
        assert key(axes) == ["9  (2)", "10  (1)", "(blank)  (1)"]
        assert to_svg(axes).count(">blank<") == 2


def test_a_mark_has_its_rows_values_and_its_class_colour(noise):
    marks = plotted(noise, noise["c"].alias("t") > 0, "c", "d").collections[0]
    assert sorted(map(tuple, marks.get_offsets())) == sorted(noise.select("c", "d").rows())
    for (x, _), colour in zip(marks.get_offsets(), marks.get_facecolors(), strict=True):
        assert tuple(colour[:3]) == to_rgb(PALETTE[int(x > 0)])


def test_a_wild_value_does_not_squeeze_the_rest(noise):
    noise[0, "a"] = 1e9
    axes = plotted(noise, None, "a", "b")
    assert axes.get_xlim()[1] < 10 and "1 extreme value of a" in to_svg(axes)


def test_rare_classes_share_a_colour(noise):
    assert key(plotted(noise, [f"c{at % 25}" for at in range(400)]))[-1] == "16 others  (256)"


def test_many_rows_become_a_map_in_which_a_rare_class_keeps_its_marks():
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    classes = np.where(np.arange(100_000) < 30, 2, points[:, 0] > 0)
    axes = plotted(points, classes)
    assert (len(axes.images), len(axes.collections[0].get_offsets())) == (1, 30)
    assert len(to_svg(axes)) < 500_000


def test_regions_are_the_models_answers(noise):
    model = nearkin.AutoKNNClassifier(3, scale="none")
    axes = plotted(noise, noise["a"].alias("t") > 0, "a", "b", regions=model)
    image = axes.images[0].get_array()
    assert [tuple(image[150, at, :3]) for at in (100, 300)] == [to_rgb(colour) for colour in PALETTE[:2]]
    assert not hasattr(model, "classes_")


def test_a_regressor_of_one_column_is_a_line(noise):
    axes = plotted(pd.DataFrame({"a": noise["a"], "t": 2 * noise["a"]}), "t", regions=LinearRegression())
    x, y = axes.lines[0].get_data()
    assert pair(axes) == ("a", "t") and y == pytest.approx(2 * x)


def test_a_grid_has_each_pair_once(noise):
    grid = plot_pairs(noise, "g", ["a", "b", "c"], ax=new_figure().subplots(2, 2))
    assert [pair(axes) for axes in grid.flat if axes.axison] == [("a", "b"), ("a", "c"), ("b", "c")]


def test_bitmaps_keep_their_shape():
    pixels = np.array([[1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0]])
    axes = plot_bitmaps(pixels, ["a", "a"], shape=(2, 3), ax=new_axes())
    _, first, second = (image.get_array()[..., 0].tolist() for image in axes.images)
    assert (first, second) == ([[0, 1, 1], [1, 1, 1]], [[1, 1, 0], [1, 1, 1]])


def test_the_circle_of_a_search_shrinks():
    trace = trace_search([(3, 7), (2, 6), (7, 5), (0, 5), (1, 8), (5, 4), (6, 7)], (5, 5.5))
    spaces = [plot_trace(trace, frame=frame, ax=new_figure().subplots(1, 2))[0] for frame in (0, -1)]
    assert [space.patches[-1].radius for space in spaces] == [2.5, 1.5]


def test_text_stays_text_on_the_users_own_axes():
    import matplotlib.pyplot as plt

    table = pl.DataFrame({"$x_$": ["$a_$", "_b"] * 2, "A&B": [1, 2, 3, 4], "$t_$": ["_id", "$c_$"] * 2})
    for axes in (plot_data(table, "$t_$", "$x_$", "A&B", ax=plt.subplots()[1]), plot_data(table, "$t_$")):
        axes.figure.canvas.draw()  # as mathematics, these would not parse
        assert key(axes) == ["$c_$  (2)", "_id  (2)"]
    plt.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "aa"}, "Did you mean"),
        ({"x": "a", "y": "a"}, "both"),
        ({"target": [1, 2]}, "400 rows"),
        ({"regions": LinearRegression()}, "target"),
    ],
)
def test_bad_input(noise, options, message):
    with pytest.raises(InputError, match=message):
        plotted(noise, **options)


@pytest.mark.parametrize("function", [plot_data, plot_pairs])
def test_the_canvas_grows_until_long_labels_fit(function):
    import matplotlib.pyplot as plt

    long = [f"a category with a very long description, number {at % 25}" for at in range(100)]
    table = pl.DataFrame({"a question " * 9: long, "b": long[::-1], "c": np.arange(100) ** 2, "t": long})
    figure = np.ravel(function(table, "t"))[0].figure
    figure.canvas.draw()
    key = next(axes.get_legend() for axes in figure.axes if axes.get_legend()).get_window_extent()
    boxes = [axes.get_tightbbox() for axes in figure.axes if axes.axison]
    assert all(figure.bbox.padded(1).contains(*corner) for box in (key, *boxes) for corner in box.corners())
    assert min(figure.axes[0].bbox.size) > 2 * figure.dpi
    plt.close(figure)


@pytest.mark.parametrize(
    "cells",
    [
        [date(2024, 1, 1), date(9999, 12, 31), None],
        [date(1, 1, 1), date(2024, 1, 1), None],
        [date(2024, 1, 1)] * 3,
        [1e-300, 3e-300, 0],
        [-1e299, 1e299, 0],
        [2**62, 2**62 + 1, 2**62 + 2],
        [None, None, None],
        [True, False, None],
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_awkward_columns(cells):
    axes = plotted(pl.DataFrame({"a": cells, "b": [1.5, 2, 3]}), ["p", "q", "p"], "a", "b")
    assert all(axes.viewLim.contains(*place) for place in axes.collections[0].get_offsets())
    assert ">a<" in to_svg(axes)


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "pictures.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(manual.partition("```python\n")[2].partition("```")[0] + "plt.close(figure)", {})
    assert (tmp_path / "penguins.pdf").read_bytes().startswith(b"%PDF")
