"""UroLens: an inspectable second opinion on bladder and prostate histology."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent
"""The folder that holds app.py, `pages`, `pipeline`, `training` and `models`."""

if not (ROOT / "app.py").exists():
    # A checkout keeps them beside this package. The wheel moves them into it.
    ROOT = ROOT.parent
    __path__.append(str(ROOT))
