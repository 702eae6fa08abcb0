"""The examples in the manual are what the product prints."""

import doctest
import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_command_line_examples(nearkin, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")
    manual = (DOCS / "command-line.md").read_text(encoding="utf-8")
    examples = re.findall(r"```console\n\$ nearkin (.*?)\n(.*?)```", manual, re.DOTALL)
    assert examples
    for command, shown in examples:
        assert nearkin(*command.split()).out == shown


def test_the_table_model_examples():
    failed, attempted = doctest.testfile(
        str(DOCS / "table-models.md"), module_relative=False, encoding="utf-8"
    )
    assert attempted and not failed
