import math

import polars as pl
import pytest


@pytest.fixture
def homes(csv_file):
    return csv_file("area,district,rent", "50,North,700", "70,South,900", "50,South,650", "70,North,990")


def found(outcome):
    results = outcome.json["results"]
    assert [result["row"] for result in results] == list(range(1, len(results) + 1))
    return [[(near["row"], near["distance"]) for near in result["neighbors"]] for result in results]


def test_a_typed_row_is_compared_on_z_scores_of_the_columns_given(nearkin, homes):
    outcome = nearkin("neighbors", homes, "AREA=70", "district=South", "-k", 4, "--json")
    assert found(outcome) == [[(2, 0), (4, 1), (3, 2), (1, math.sqrt(5))]]


def test_exactly_k_even_in_a_tie(nearkin, homes):
    assert found(nearkin("neighbors", homes, "area=60", "-k", 3, "--json")) == [[(1, 1), (2, 1), (3, 1)]]


def test_a_radius_includes_its_edge_and_may_find_nothing(nearkin, homes, csv_file):
    new = csv_file("rent,area", "700,53", "5000,50", name="new.csv")
    run = ("neighbors", homes, new, "--radius", 53, "--scale", "none", "-p", 1)
    assert found(nearkin(*run, "--json")) == [[(1, 3), (3, 53)], []]
    assert nearkin(*run).out.endswith("No row is that near. Raise --radius, or pass -k.\n")


def test_a_named_target_or_an_empty_column_is_not_compared(nearkin, homes, csv_file):
    for rent, options in [("5000", ["--target", "rent"]), ("", [])]:
        new = csv_file("area,rent", f"50,{rent}", name="new.csv")
        assert found(nearkin("neighbors", homes, new, "-k", 2, "--json", *options)) == [[(1, 0), (3, 0)]]


def test_the_rows_are_shown_in_their_own_values(nearkin, homes):
    assert nearkin("neighbors", homes, "area=55", "district=South", "-k", 2).out.splitlines()[3:] == [
        "row  distance  area  district  rent",
        "new              55  South",
        "  3     0.500    50  South      650",
        "  1     1.118    50  North      700",
    ]


def test_a_wide_table_is_cut_to_the_terminal(nearkin, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    _, _, hidden, _, *table = nearkin("neighbors", "sample:wine", "hue=1", "-k", 2).out.splitlines()
    assert "more columns" in hidden
    assert "hue" in table[0] and max(map(len, table)) <= 70


def test_an_unknown_category_gets_a_note(nearkin, homes):
    outcome = nearkin("neighbors", homes, "district=north", "-k", 1, "--json")
    assert found(outcome) == [[(1, 1)]]
    assert '"north"' in outcome.err and '"North", "South"' in outcome.err


def test_bitmaps_are_compared_on_pixels_and_shown_by_file(nearkin, tmp_path):
    for name, grid in {
        "known/1_a": "010 010 010",
        "known/7_a": "111 001 001",
        "new/1_b": "111 001 001",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.txt").write_text(grid.replace(" ", "\n") + "\n")
    run = ("neighbors", tmp_path / "known", tmp_path / "new", "-k", 1)
    assert nearkin(*run, "--json").json["results"][0]["neighbors"] == [
        {"row": 2, "distance": 0, "file": "7_a.txt"}
    ]
    assert nearkin(*run).out.splitlines()[-1].split() == ["2", "0.000", "7_a.txt", "7"]


def test_the_output_file_has_a_line_for_each_pair(nearkin, csv_file, tmp_path):
    data = csv_file("distance,town", "1.5,Ely", "8.5,Rye")
    nearkin("neighbors", data, "distance=8", "-k", 2, "--scale", "none", "-o", tmp_path / "pairs.csv")
    assert pl.read_csv(tmp_path / "pairs.csv").rows() == [(1, 2, 0.5, 8.5, "Rye"), (1, 1, 6.5, 1.5, "Ely")]
    assert "data.csv" in nearkin("neighbors", data, "distance=8", "-k", 2, "-o", data).refusal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["area=50"], "-k"),
        (["area=50", "-k", 1, "--radius", 1], "either"),
        (["area=50", "-k", 5], "k is 5, but the table has only 4 rows"),
        (["area=50", "--radius", -1], "0 or more"),
        (["area=50", "--radius", "nan"], "0 or more"),
        (["aera=50", "-k", 1], 'Did you mean "area"'),
        (["area=big", "-k", 1], '"big"'),
        (["area=", "-k", 1], "Give a value"),
        (["absent.csv", "-k", 1], "absent.csv"),
    ],
)
def test_a_bad_call_is_refused(nearkin, homes, arguments, cause):
    assert cause in nearkin("neighbors", homes, *arguments).refusal


def test_new_rows_of_the_wrong_width_are_refused(nearkin, csv_file):
    data, new = csv_file("1.5,2.5", "3.5,4.5"), csv_file("1,2,3,4", "5,6,7,8", name="new.csv")
    assert "new.csv" in nearkin("neighbors", data, new, "-k", 1).refusal
