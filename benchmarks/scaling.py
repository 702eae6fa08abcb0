"""What a Dask cluster costs beside one process, and data that is larger than a worker's memory."""

import subprocess
import sys
import tempfile
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import polars as pl
from distributed import Client, wait

from benchmarks.clusters import local_cluster
from benchmarks.harness import in_own_process, peak_megabytes, print_header, print_row, timed
from nearkin import distributed, neighbors

WIDTH, K, BLOCK = 32, 10, 125_000
WORKER_LIMIT = 1.5e9
MEGABYTE = 1e6


def normal_rows(count, block):
    return da.random.default_rng(0).standard_normal((count, WIDTH), chunks=(block, WIDTH))


def normal_queries(count):
    return np.random.default_rng(1).standard_normal((count, WIDTH))


def search(package, rows, queries, **options):
    return dask.compute(*package.NearestNeighbors(n_neighbors=K, **options).fit(rows).kneighbors(queries))


def beside_one_process(blocks):
    """Build plus query in seconds, with the rows already in memory: on two workers, and on two threads."""
    rows, queries = normal_rows(10**6, 10**6 // blocks), normal_queries(10_000)
    with local_cluster(2) as cluster, Client(cluster):
        held = rows.persist()
        wait(held)
        spread, found = timed(lambda: search(distributed, held, queries), repeats=4)
    in_memory = rows.compute()
    single, expected = timed(lambda: search(neighbors, in_memory, queries, n_jobs=2), repeats=4)
    np.testing.assert_array_equal(found, expected)
    return spread, single


def past_a_worker(count):
    """Seconds to build and to search, and megabytes: of the shards, and at the client's peak."""
    rows, queries = normal_rows(count, BLOCK), normal_queries(1000)
    with local_cluster(4, memory_limit=WORKER_LIMIT) as cluster, Client(cluster) as client:
        search(distributed, rows[: 8 * BLOCK].rechunk((BLOCK, WIDTH)), queries)  # loads the kernels
        building, model = timed(lambda: distributed.NearestNeighbors(n_neighbors=K).fit(rows))
        searching, (distances, found) = timed(lambda: dask.compute(*model.kneighbors(queries)))
        held, peak = client.nbytes()["build"] / MEGABYTE, peak_megabytes()  # the tasks that made the shards
        true = ((rows - queries[0]) ** 2).sum(axis=1)
        squares, nearest = dask.compute(true.topk(-K), true.argtopk(-K))
    np.testing.assert_array_equal(found[0], nearest)
    np.testing.assert_allclose(distances[0] ** 2, squares, rtol=1e-12)
    return building, searching, held, peak


COMMAND = """
import atexit, sys
from benchmarks.harness import peak_megabytes
from nearkin.cli import main
atexit.register(lambda: print(peak_megabytes()))
main(sys.argv[1:])
"""


def parquet_folder(files):
    """Seconds and the client's peak megabytes for `nearkin neighbors` on a folder."""
    with tempfile.TemporaryDirectory() as name, local_cluster(2, memory_limit=WORKER_LIMIT) as cluster:
        folder, new = Path(name, "rows"), Path(name, "new.parquet")
        for part in range(files):
            rows = np.random.default_rng(part + 2).standard_normal((2 * BLOCK, WIDTH))
            pl.DataFrame(rows).write_parquet(folder / f"part.{part}.parquet", mkdir=True)
        pl.DataFrame(normal_queries(1000)).write_parquet(new)
        asked = ["neighbors", folder, new, f"-k{K}", "--json", "--scheduler", cluster.scheduler_address]
        command = [sys.executable, "-c", COMMAND, *asked]
        seconds, ended = timed(lambda: subprocess.run(command, capture_output=True, check=True))
    return seconds, float(ended.stdout.splitlines()[-1])


def megabytes_of(count):
    return round(count * WIDTH * 8 / MEGABYTE)


def main():
    print_header("1M x 32, 10k queries", "Two workers, s", "Two threads, s", "Ratio")
    for blocks in (2, 4, 8):
        spread, single = in_own_process(beside_one_process, blocks)
        print_row(f"{blocks} blocks", spread, single, spread / single)

    print_header(
        "Four workers of 1.5 GB", "Data, MB", "Build, s", "1k queries, s", "Shards, MB", "Client, MB"
    )
    for count in (1_000_000, 8_000_000):
        building, searching, held, peak = in_own_process(past_a_worker, count)
        print_row(
            f"{count // 10**6}M x 32", megabytes_of(count), building, searching, round(held), round(peak)
        )

    print_header("A Parquet folder, two workers of 1.5 GB", "Data, MB", "1k queries, s", "Client, MB")
    for files in (4, 32):
        seconds, peak = parquet_folder(files)
        print_row(f"{files} files", megabytes_of(files * 2 * BLOCK), seconds, round(peak))
