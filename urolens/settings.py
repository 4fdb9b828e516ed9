"""What is chosen at start-up. It travels in the environment, so `streamlit run` sees it too."""

import os
from pathlib import Path
from typing import Self

from platformdirs import user_data_path
from pydantic import BaseModel, Field

PREFIX = "UROLENS_"


class Settings(BaseModel):
    """Each is read from the variable of its name: `data_dir` from UROLENS_DATA_DIR."""

    data_dir: Path = Field(default_factory=lambda: user_data_path("UroLens", appauthor=False))
    slides: Path | None = None
    """A folder of slides to browse without copying."""
    samples: Path | None = None
    """A folder of the presenter's own samples."""
    demo_mirror: str = ""
    """An address that serves the demo's files, in place of their sources."""
    public_url: str = ""
    """The address at which a proxy serves the dashboard."""
    token: str = Field(default="", repr=False)
    """Left empty, one is made at start-up where access needs it."""
    open_browser: bool = False

    @classmethod
    def from_environment(cls) -> Self:
        found = {name: os.environ.get(PREFIX + name.upper()) for name in cls.model_fields}
        return cls.model_validate({name: value for name, value in found.items() if value})

    @property
    def models_dir(self) -> Path:
        """Where a lab puts its own model folders."""
        return self.data_dir / "models"

    @property
    def encoders_dir(self) -> Path:
        """Where `urolens encoder add` keeps what it converts."""
        return self.data_dir / "encoders"
