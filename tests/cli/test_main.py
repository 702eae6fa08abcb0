import subprocess
import sys

import pytest


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("command", [[], ["evaluate"]])
def test_help_loads_no_heavy_library(command):
    ended = python("-X", "importtime", "-m", "nearkin", *command, "--help")
    loaded = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert ended.returncode == 0 and "evaluate" in ended.stdout and "typer" in loaded
    assert not loaded & {"numpy", "polars", "numba", "sklearn", "scipy", "narwhals", "rich"}


def test_bad_input_ends_with_one_line_and_status_2():
    ended = python("-m", "nearkin", "evaluate", "absent.csv")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert ended.stderr.startswith("Error: absent.csv") and "Traceback" not in ended.stderr


def test_a_wrong_call_ends_with_status_2_and_its_words_stay_text(nearkin):
    for arguments in ["evaluate", "sample:wine", "--\x1b[2J"], ["evaluate", "sample:wine", "\x1b]0;x\x07"]:
        assert "\x1b" not in nearkin(*arguments).refusal


def test_version(nearkin):
    assert nearkin("--version").out.startswith("nearkin 0.")
