import shutil

import polars as pl
import pytest

from nearkin import InputError, read_table
from nearkin.table.writing import write_table


def test_files_are_joined_in_order_of_their_numbers(tmp_path):
    (folder := tmp_path / "homes").mkdir()
    pl.DataFrame({"a": [1], "b": [None]}, {"a": pl.Int32, "b": pl.String}).write_parquet(
        folder / "part.2.parquet"
    )
    pl.DataFrame({"b": [7], "a": [2.5]}).write_parquet(folder / "part.10.parquet")
    pl.DataFrame({"a": [], "b": []}).write_parquet(folder / "part.1.parquet")
    (folder / "_SUCCESS").touch()
    (folder / "_metadata.parquet").touch()
    for source in (folder, shutil.make_archive(folder, "zip", folder)):
        assert read_table(source).to_dict(as_series=False) == {"a": [1, 2.5], "b": [None, 7]}


def test_folders_name_the_columns_that_they_part(tmp_path):
    for folder in ("year=2024/zip=02134", "year=2025/zip=a%2Fb", "year=__HIVE_DEFAULT_PARTITION__/zip=7"):
        (tmp_path / folder).mkdir(parents=True)
        pl.DataFrame({"rent": [1]}).write_parquet(tmp_path / folder / "0.parquet")
    assert read_table(tmp_path).rows() == [(2024, "02134", 1), (2025, "a/b", 1), (None, "7", 1)]


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("2.parquet", {"a": ["x"]}, r'"a" holds numbers in .*1.parquet, but text in .*2.parquet'),
        ("2.parquet", {"a": [1], "b": [2]}, 'has "b"'),
        ("_delta_log/0.parquet", {"a": [1]}, "Delta table"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, name, cells, message):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame(cells).write_parquet(tmp_path / name, mkdir=True)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path)


def test_an_output_never_joins_an_input_folder(tmp_path):
    with pytest.raises(InputError, match="part of the input"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "1.parquet", [tmp_path])
    write_table(pl.DataFrame({"a": [1]}), tmp_path / "1.csv", [tmp_path])
    assert [path.name for path in tmp_path.iterdir()] == ["1.csv"]


def test_a_stored_whole_number_is_one_label_beside_fractions_or_not(tmp_path):
    pl.DataFrame({"rooms": [2.0, 2.5, 10.0]}).write_parquet(tmp_path / "1.parquet")
    assert read_table(tmp_path, categorical="rooms")["rooms"].to_list() == ["2", "2.5", "10"]
