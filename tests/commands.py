"""Run the installed command as a user would."""

import csv
import subprocess

from tests.server import UROLENS


def urolens(*arguments, **options):
    command = [UROLENS, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def analyse(organ, *arguments, out, **options):
    """The exit status and the rows of results.csv."""
    done = urolens("analyse", organ, *arguments, "--out", out, **options)
    return done.returncode, read_rows(out / "results.csv")


def finished_count(out):
    """How many files a run, perhaps still going, has recorded as done."""
    log = out / ".finished.jsonl"
    return log.read_bytes().count(b"\n") if log.exists() else 0
