"""UroLens: an inspectable second opinion on bladder and prostate histology.

The Python API is `analyse`, `analyse_image`, `features` and `cohort_table`: see docs/python.md.
"""

from pathlib import Path
from typing import TYPE_CHECKING

__all__ = ["ImageResult", "UroLensError", "analyse", "analyse_image", "cohort_table", "features"]

ROOT = Path(__file__).resolve().parent
"""The folder that holds app.py, `pages`, `pipeline`, `training` and `models`."""

if not (ROOT / "app.py").exists():
    # A checkout keeps them beside this package. The wheel moves them into it.
    ROOT = ROOT.parent
    __path__.append(str(ROOT))

if TYPE_CHECKING:
    from urolens.api import ImageResult, analyse, analyse_image, cohort_table, features
    from urolens.pipeline.errors import UroLensError
else:

    def __getattr__(name: str) -> object:
        """The API loads on first use, as every command and worker imports this package."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from urolens import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
