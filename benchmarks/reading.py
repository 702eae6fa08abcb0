"""How fast `read_table` reads a clean file, beside `polars.read_csv` typing each column from all its cells.

Run as `python -m benchmarks.reading`. Each measurement has a process of its own, so that no memory or
cache is carried over. The exit status is 1 if a target is missed.
"""

import argparse
import hashlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.table import read_table

READERS = {"nearkin": read_table, "polars": lambda path: pl.read_csv(path, infer_schema_length=None)}
MOST_TIMES_POLARS = 3
MOST_GROWTH = 1.5  # in the cost of one row, from the smallest file to the largest


def write_clean_file(path: Path, rows: int) -> None:
    """Twenty columns: ten of decimals, one of them with blanks, five of whole numbers and five of text."""
    rng = np.random.default_rng(0)
    words = pl.Series(["north", "south", "east side", "west", "old town", "harbour"])
    columns = {f"whole{n}": rng.integers(0, 10_000, rows) for n in range(5)}
    columns |= {f"text{n}": words.gather(rng.integers(0, len(words), rows)) for n in range(5)}
    columns |= {f"decimal{n}": rng.normal(50, 20, rows).round(4) for n in range(10)}
    columns["decimal9"][rng.random(rows) < 0.05] = np.nan
    pl.DataFrame(columns, nan_to_null=True).write_csv(path)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(reader: str, path: Path) -> dict:
    before, start, work_start = peak_megabytes(), time.perf_counter(), time.process_time()
    frame = READERS[reader](path)
    seconds, work = time.perf_counter() - start, time.process_time() - work_start
    megabytes = peak_megabytes() - before
    digest = hashlib.sha256(frame.hash_rows().to_numpy().tobytes()).hexdigest()
    return {"seconds": seconds, "work": work, "megabytes": megabytes, "digest": digest}


def in_own_process(*arguments: object) -> str:
    command = [sys.executable, "-m", "benchmarks.reading", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def best_of(repeats: int, reader: str, path: Path) -> dict:
    runs = [json.loads(in_own_process("--measure", reader, path)) for _ in range(repeats)]
    return min(runs, key=lambda run: run["seconds"])


def compare(sizes: list[int], repeats: int) -> bool:
    print("     rows  file MB  nearkin s  polars s  ratio  nearkin MB  polars MB  same table")
    costs, agree = [], True
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "clean.csv"
            in_own_process("--write", rows, path)  # a child starts with its parent's peak of memory
            ours, theirs = (best_of(repeats, reader, path) for reader in READERS)
            size = path.stat().st_size / 2**20
        ratio, same = ours["seconds"] / theirs["seconds"], ours["digest"] == theirs["digest"]
        print(
            f"{rows:9,} {size:8.0f} {ours['seconds']:10.2f} {theirs['seconds']:9.2f} {ratio:6.2f} "
            f"{ours['megabytes']:11.0f} {theirs['megabytes']:10.0f}  {'yes' if same else 'NO'}"
        )
        costs.append(np.array([ours["work"], ours["megabytes"]]) / rows)
        agree &= same
    growth = costs[-1] / costs[0]
    print(f"\nTime against Polars at {sizes[-1]:,} rows: {ratio:.2f}x (target: at most {MOST_TIMES_POLARS}x)")
    print(
        f"Cost of a row at {sizes[-1]:,} rows against {sizes[0]:,}: CPU time {growth[0]:.2f}x, "
        f"memory {growth[1]:.2f}x (target: at most {MOST_GROWTH}x)"
    )
    return agree and ratio <= MOST_TIMES_POLARS and growth.max() <= MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 300_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write_clean_file(Path(arguments.write[1]), int(arguments.write[0]))
    elif arguments.measure:
        print(json.dumps(measure(arguments.measure[0], Path(arguments.measure[1]))))
    else:
        sys.exit(0 if compare(sorted(arguments.rows), arguments.repeats) else 1)


if __name__ == "__main__":
    main()
