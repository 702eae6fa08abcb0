import shutil
from pathlib import Path

import pytest

import nearkin

SEARCH = """
import logging, sys
logging.basicConfig(stream=sys.stdout, level="INFO", format="%(message)s")
from nearkin.search import build_index
print(build_index([[0.0], [3.0]]).nearest([[1.0]], 1)[0].item())
"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(nearkin.__file__).parent, tmp_path / "site" / "nearkin", ignore=ignored)


@pytest.fixture
def search(python, package, tmp_path):
    """Whether kernels were compiled, and the distance found."""

    def run():
        said = python(
            "-c", SEARCH, PYTHONPATH=package.parent, XDG_CACHE_HOME=tmp_path / "user", NUMBA_CACHE_DIR=""
        )
        return "Compiling" in said, float(said.split()[-1])

    return run


def test_kernels_are_compiled_once_and_again_when_a_callee_changes(search, package):
    assert [search(), search()] == [(True, 1), (False, 1)]
    metrics = package / "search" / "metrics.py"
    metrics.write_text(
        metrics.read_text().replace("return root_of(norm, total)", "return 7 * root_of(norm, total)")
    )
    assert search() == (True, 7)


def test_a_cut_file_is_compiled_anew(search, package):
    search()
    for file in package.glob("native/__pycache__/*.kernel"):
        file.write_bytes(file.read_bytes()[:500])
    assert search() == (True, 1)


def test_a_read_only_install(search, package, tmp_path):
    # Permissions do not bind root, but nobody can make a folder where a file is.
    (package / "native" / "__pycache__").touch()
    (tmp_path / "user").touch()
    assert search() == (True, 1)
    (tmp_path / "user").unlink()
    assert [search(), search()] == [(True, 1), (False, 1)]
