"""Each example runs as it is and on a path, and shows its lesson."""

import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
LESSONS = {
    "digits": r"^[12]?\d of 597 wrong\n\d was read as \d",
    "kd_tree": r"The engine agrees: position 5, at a distance of 1\.5",
    "lenses": r"Entropy of lenses: 1\.326088 bits(?s:.*)0\.548795",
    "rent": r"90% interval(?s:.*)Its real rent is",
    "scaling": r"none: \d+ of 34 wrong; body_mass_g makes up 9\d%.*\nscale=minmax: [0-2] of 34",
    "wine": r" 7 +[67]\d\.\d% +9\d\.\d%",
}


@pytest.fixture
def run(monkeypatch, capsys):
    def output(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return output


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_as_it_is(run, name):
    assert re.search(LESSONS[name], run(name))


@pytest.mark.parametrize(
    ("name", "arguments", "lesson"),
    [
        ("scaling", ["datingTestSet.txt"], r"none: 24 of 100.*\nscale=minmax: 5 of 100"),
        ("digits", ["digits.zip/trainingDigits", "digits.zip/testDigits"], "10 of 946 wrong"),
        ("lenses", ["lenses.txt"], r"1\.326088"),
        ("rent", ["rents.csv"], "Its real rent is"),
    ],
)
def test_on_the_classic_files(run, reference_data, name, arguments, lesson):
    assert re.search(lesson, run(name, *(reference_data / "book" / argument for argument in arguments)))
