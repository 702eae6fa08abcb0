import pytest
from rich.cells import cell_len

HOMES = "id;city;sold;area\n1;Rome;31.01.2025;1,5\n2;Oslo;01.02.2025;NA\n3;Rome;02.02.2025;4\n"


@pytest.fixture
def homes(tmp_path):
    path = tmp_path / "homes.csv"
    path.write_text(HOMES)
    return path


def test_json_has_each_columns_kind_and_blanks(nearkin, homes):
    result = nearkin("inspect", homes, "--json").json
    assert result["rows"] == 3
    assert [(column["name"], column["kind"], column["missing"]) for column in result["columns"]] == [
        ("id", "ignored", 0),
        ("city", "category", 0),
        ("sold", "date", 0),
        ("area", "number", 1),
    ]
    assert any("--decimal" in note for note in result["notes"])


def test_the_result_goes_to_standard_output_and_the_notes_to_standard_error(nearkin, homes):
    outcome = nearkin("inspect", homes)
    for words in ("3 rows, 4 columns", "Rome (2), Oslo", "2025-01-31 to 2025-02-02", "1.5 to 4"):
        assert words in outcome.out
    assert 'Note: Ignored "id"' in outcome.err
    assert "Note" not in outcome.out


def test_the_table_is_written_as_understood_but_never_over_its_source(nearkin, homes, tmp_path):
    assert nearkin("inspect", homes, "--ignore", "id", "-o", tmp_path / "clean.csv").status == 0
    clean = "city,sold,area\nRome,2025-01-31,1.5\nOslo,2025-02-01,\nRome,2025-02-02,4.0\n"
    assert (tmp_path / "clean.csv").read_text() == clean
    outcome = nearkin("inspect", homes, "-o", homes)
    assert (outcome.status, outcome.out, homes.read_text()) == (2, "", HOMES)


def test_chinese_lines_up_and_control_characters_stay_out(nearkin, tmp_path):
    path = tmp_path / "homes.csv"
    path.write_text("城市,每月租金,a\x1b[2Jb\n北京,1,\x1b]0;x\x07\n上海,2,\x9b1m\n", encoding="utf-8")
    outcome = nearkin("inspect", path)
    lines = outcome.out.splitlines()[2:]
    kinds = ("kind", "category", "number", "category")
    assert len({cell_len(line[: line.index(kind)]) for line, kind in zip(lines, kinds, strict=True)}) == 1
    assert not set("\x1b\x07\x9b") & set(outcome.out + outcome.err)


def test_a_wide_table_is_abridged_but_not_in_json(nearkin, tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text(",".join(f"c{n}" for n in range(150)) + "\n" + ",".join(["1"] * 150))
    assert "130 more columns" in nearkin("inspect", path).out
    assert len(nearkin("inspect", path, "--json").json["columns"]) == 150


def test_a_sample_is_credited(nearkin):
    assert "Cendrowska" in nearkin("inspect", "sample:lenses").out


def test_every_reference_form_gives_its_expected_table(nearkin, reference_data, tmp_path):
    forms = sorted((reference_data / "forms").glob("*.*"))
    assert len(forms) == 27
    for form in forms:
        assert nearkin("inspect", form, "-o", tmp_path / "clean.csv").status == 0, form.name
        expected = form.parent / "expected" / f"{form.stem}.csv"
        assert (tmp_path / "clean.csv").read_text("utf-8") == expected.read_text("utf-8"), form.name
