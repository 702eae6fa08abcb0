from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture
def points(csv_file):
    return csv_file("x,y", "3,7", "2,6", "7,5", "0,5", "1,8", "5,4", "6,7")


def test_the_books_walks(nearkin, reference_data):
    numbers = nearkin("trace", reference_data / "book/seven-numbers.csv", "--query", "2.1", "--json").json
    assert numbers["visited"] == [[4], [2], [3]]
    found = nearkin("trace", reference_data / "book/seven-points.csv", "--query", "5,5.5", "--json").json
    assert found["visited"] == [[3, 7], [7, 5], [6, 7], [5, 4]]
    assert found["neighbors"] == [{"row": 6, "distance": 1.5}]


@pytest.mark.parametrize("query", ["5,5.5", "(5, 5.5)", "5 5.5", "５，５.５", "y=5.5, X=5", "x=5 y=5.5"])
def test_queries_as_people_type_them(nearkin, points, query):
    assert nearkin("trace", points, "--query", query, "--json").json["neighbors"] == [
        {"row": 6, "distance": 1.5}
    ]


def test_text_and_blank_rows_are_left_out_and_rows_keep_their_numbers(nearkin, csv_file):
    data = csv_file("id,size,kind", "1,,a", "2,5,b", "3,9,a")
    outcome = nearkin("trace", data, "--query", "3,8", "--json")
    assert outcome.json["neighbors"] == [{"row": 3, "distance": 1}]
    assert '"kind"' in outcome.err and "1 row with a blank" in outcome.err


def test_an_empty_radius(nearkin, points):
    assert "No point is that near" in nearkin("trace", points, "--query", "-5,-5", "--radius", "1").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--query", "5"], '"x", "y"'),
        (["--query", "5,a"], "no number"),
        (["--query", "x=5,6"], "Name every number"),
        (["--query", "x=5,x=6"], "twice"),
        (["--query", "5,5", "-k", "9"], "from 1 to 7"),
        (["--query", "5,5", "-o", "steps.gif"], ".svg"),
    ],
)
def test_refusals(nearkin, points, arguments, message):
    assert message in nearkin("trace", points, *arguments).refusal


def test_the_limits(nearkin, csv_file, tmp_path):
    assert "1,000 rows" in nearkin("trace", "sample:digits", "--query", "pixel_0_1=1").refusal
    data = csv_file("a,b,c", "1,2,3", "4,5,6")
    assert "two columns" in nearkin("trace", data, "--query", "1,2,3", "-o", tmp_path / "a.svg").refusal


@pytest.mark.parametrize("index", ["kd", "ball"])
def test_the_picture_has_each_visit_and_keeps_text_as_text(nearkin, csv_file, tmp_path, index):
    data = csv_file("<script>,$x_$", "3,7", "2,6", "7,5", "0,5", "1,8", "5,4", "6,7")
    assert nearkin("trace", data, "--query", "5,5.5", "--index", index, "-o", tmp_path / "a.svg").status == 0
    texts = [each.text for each in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")]
    assert {"<script>", "$x_$"} <= set(texts)
    assert sum("Visit" in text for text in texts) == texts.count("(1, 8)") == 4


def test_the_manual_is_what_it_prints(nearkin, points):
    manual = Path(__file__).parents[2] / "docs" / "trace.md"
    assert f"5,5.5\n{nearkin('trace', points, '--query', '5,5.5').out}```" in manual.read_text(
        encoding="utf-8"
    )
