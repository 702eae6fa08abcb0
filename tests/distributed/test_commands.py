"""With --scheduler, a command prints what it prints without."""

import socket
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from benchmarks.clusters import LOOPBACK, local_cluster


def homes(count, seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": np.arange(count) + 1000 * seed,
            "area": random.integers(3, 9, count) * 10.1,
            "floor": pl.Series(random.integers(0, 4, count)).replace(0, None),
            "stamp": random.integers(0, 5, count) + 1_700_000_000_000_000_001,
            "sold": [date(2025, 1, 1) + timedelta(int(days)) for days in random.integers(0, 3, count)],
            "district": np.sort(random.choice(["East", "North", "West"], count)),
            "lift": random.random(count) < 0.5,
            "rent": random.integers(500, 1500, count),
        }
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Files that are empty, or shorter than k, or have a column of blanks or of one value."""
    monkeypatch.setattr("nearkin.distributed.folder.RUN_BYTES", 1)
    table = homes(300, seed=0).sort(pl.col("floor").is_not_null(), maintain_order=True)
    (tmp_path / "homes").mkdir()
    for number, (start, stop) in zip([1, 2, 9, 10], pairwise([0, 0, 3, 120, 300]), strict=True):
        table[start:stop].write_parquet(tmp_path / "homes" / f"part.{number}.parquet")
    homes(7, seed=1).drop("rent").with_columns(pl.col("district").replace("West", "South")).write_csv(
        tmp_path / "new.csv"
    )
    return tmp_path / "homes"


@pytest.fixture
def on_both(nearkin, cluster):
    def run(*arguments):
        here, there = nearkin(*arguments), nearkin(*arguments, "--scheduler", cluster.scheduler_address)
        assert there == here
        return here

    return run


@pytest.mark.parametrize(
    "options",
    [
        ["-k", 8, "--json", "--scale", "minmax", "-p", 1],
        ["--radius", 1.7],
    ],
)
def test_neighbors_in_a_folder(on_both, folder, options):
    outcome = on_both("neighbors", folder, folder.parent / "new.csv", *options)
    assert outcome.status == 0
    assert 'Ignored "id"' in outcome.err
    assert 'never "South"' in outcome.err


def test_neighbors_are_written_with_their_cells(nearkin, cluster, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)  # which the workers do not
    asked = ("neighbors", "homes", "area=50", "floor=2", "-k", 40, "--ignore", "lift")
    nearkin(*asked, "-o", "here.csv")
    nearkin(*asked, "-o", "there.csv", "--scheduler", cluster.scheduler_address)
    assert pl.read_csv("there.csv").height == 40
    assert pl.read_csv("there.csv").equals(pl.read_csv("here.csv"))


def test_a_column_that_varies_only_late_is_used(on_both, folder, monkeypatch):
    first_two = sum((folder / f"part.{number}.parquet").stat().st_size for number in (1, 2))
    monkeypatch.setattr("nearkin.distributed.folder.HEAD_BYTES", first_two)
    monkeypatch.setattr("nearkin.distributed.folder.RUN_BYTES", first_two)
    outcome = on_both("neighbors", folder, "floor=2", "district=West", "-k", 5, "--json")
    assert outcome.json["columns"] == ["floor", "district"]


def test_columns_that_are_blank_in_the_first_files(on_both, tmp_path, monkeypatch):
    monkeypatch.setattr("nearkin.distributed.folder.HEAD_BYTES", 1)
    monkeypatch.setattr("nearkin.distributed.folder.RUN_BYTES", 1)
    table = homes(20, seed=0).select("area", "rent", "sold", "district")
    guessed = table.with_columns(rent=None, sold=pl.lit(None, pl.String), district=pl.lit(None, pl.Float64))
    guessed.write_parquet(tmp_path / "1.parquet")
    table.write_parquet(tmp_path / "2.parquet")
    new = ("rent=900", "sold=2025-01-02", "district=West")
    assert len(on_both("neighbors", tmp_path, *new, "-k", 30, "--json").json["columns"]) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (pl.col("area").replace(50.5, np.inf), "part.11.parquet, row"),
        (pl.col("area").cast(pl.String) + " m", '"area" holds numbers in'),
        (pl.lit(1).alias("extra"), 'has "extra"'),
    ],
)
def test_a_bad_file_is_named(nearkin, cluster, folder, fault, message, monkeypatch):
    monkeypatch.setattr("nearkin.distributed.folder.HEAD_BYTES", 4000)
    homes(50, seed=2).with_columns(fault).write_parquet(folder / "part.11.parquet")
    asked = ("neighbors", folder, "area=50", "-k", 1)
    assert message in nearkin(*asked, "--scheduler", cluster.scheduler_address).refusal


def test_other_refusals(on_both, nearkin, cluster, folder):
    assert "only 300 rows" in on_both("neighbors", folder, "area=50", "-k", 301).refusal
    (folder / "part.3.parquet").write_bytes(b"PAR1 cut short")
    assert "part.3.parquet cannot be read" in on_both("neighbors", folder, "area=50", "-k", 1).refusal
    lost = nearkin("neighbors", folder / "lost", "area=50", "-k", 1, "--scheduler", cluster.scheduler_address)
    assert "no such file or folder on the workers" in lost.refusal


@pytest.mark.parametrize(
    "asked",
    [
        ["neighbors", "-k", 3],
        ["predict", "--target", "rent"],
        ["predict", "--target", "district", "--model", "tree"],
    ],
)
def test_new_rows_are_spread(on_both, tmp_path, asked):
    homes(200, seed=0).write_csv(tmp_path / "known.csv")
    homes(500, seed=1).with_columns(pl.col("area").replace(50.5, 5000)).write_csv(tmp_path / "new.csv")
    answers = on_both(asked[0], tmp_path / "known.csv", tmp_path / "new.csv", *asked[1:], "--json").json
    assert len(answers.get("results") or answers["predictions"]) == 500


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_that_does_not_answer(nearkin, listens):
    with socket.socket() as silent:
        silent.bind((LOOPBACK, 0))
        if listens:
            silent.listen()
        address = f"tcp://{LOOPBACK}:{silent.getsockname()[1]}"
        refusal = nearkin("predict", "sample:lenses", "age=young", "--scheduler", address).refusal
    assert f'No Dask scheduler answers at "{address}"' in refusal


@pytest.mark.parametrize("address", ["", f"nonsense://{LOOPBACK}:1", f"{LOOPBACK}:port"])
def test_what_is_no_address(nearkin, address):
    assert (
        "dask scheduler" in nearkin("predict", "sample:lenses", "age=young", "--scheduler", address).refusal
    )


def test_the_dashboard_is_no_scheduler(nearkin, cluster):
    address = f"{LOOPBACK}:{cluster.scheduler.http_server.port}"
    assert (
        "No Dask scheduler"
        in nearkin("predict", "sample:lenses", "age=young", "--scheduler", address).refusal
    )


def test_a_scheduler_with_no_workers(nearkin):
    with local_cluster(0) as cluster:
        outcome = nearkin("predict", "sample:lenses", "age=young", "--scheduler", cluster.scheduler_address)
    assert "has no workers" in outcome.refusal
