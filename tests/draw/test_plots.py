from datetime import date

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
