import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def python():
    """Runs Python from the checkout, with more environment variables, and returns what it printed."""

    def run(*arguments, **environment):
        done = subprocess.run(
            [sys.executable, *arguments],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
