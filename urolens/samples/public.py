"""Real tissue from public collections: fetched only when asked for, and checked by its SHA-256."""

import hashlib
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel

from urolens.cases.records import Scale
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.files import writing_whole

DOWNLOADS_AT_ONCE = 4
CHUNK_BYTES = 2**18
TIMEOUT_S = 15


class PublicImage(BaseModel, frozen=True):
    label: str
    name: str
    """Its path in the folder of samples, and on a mirror."""
    size_bytes: int
    sha256: str
    url: str

    def is_in(self, path: Path) -> bool:
        return (
            path.is_file()
            and path.stat().st_size == self.size_bytes
            and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256
        )


class PublicCase(BaseModel, frozen=True):
    title: str
    organ: str
    about: str
    credit: str
    labelled_by: str
    learned: str
    scale: Scale
    images: list[PublicImage]

    def provenance(self, image: PublicImage) -> str:
        return (
            f"Labelled “{image.label}” {self.labelled_by}. {self.learned} {self.about} "
            f"Source: {self.credit}."
        )


@cache
def public_cases() -> list[PublicCase]:
    listed = tomllib.loads((files(__package__) / "public.toml").read_text(encoding="utf-8"))
    return [PublicCase.model_validate(case) for case in listed["cases"]]


def public_images() -> list[PublicImage]:
    return [image for case in public_cases() for image in case.images]


def download(folder: Path, mirror: str = "") -> None:
    """Fetch what `folder` still lacks, from each image's source or else from one mirror."""
    import pooch  # It brings an HTTP client, which nothing else needs.

    def fetch(image: PublicImage) -> None:
        url = f"{mirror.rstrip('/')}/{quote(image.name)}" if mirror else image.url
        downloader = pooch.HTTPDownloader(chunk_size=CHUNK_BYTES, timeout=TIMEOUT_S)
        path = folder / image.name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            pooch.retrieve(url, image.sha256, path.name, path.parent, downloader=downloader)
        except OSError as error:
            raise UroLensError(
                f"The sample {path.name} could not be downloaded. That needs an internet "
                "connection and room on the disk. With the files at hand, run "
                "`urolens demo --from FOLDER`."
            ) from error
        except ValueError as error:
            raise UroLensError(
                f"The download of {path.name} does not match its checksum, so it was thrown away."
            ) from error

    pooch.get_logger().setLevel("WARNING")
    with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
        list(pool.map(fetch, public_images()))


def copy_from(source: Path, folder: Path) -> None:
    """Find the images anywhere under `source`, by content, so their names do not matter."""
    by_size: dict[int, list[Path]] = {}
    for path in source.rglob("*"):
        if path.is_file():
            by_size.setdefault(path.stat().st_size, []).append(path)
    found = {
        image.name: next(filter(image.is_in, by_size.get(image.size_bytes, [])), None)
        for image in public_images()
    }
    if missing := [name for name, path in found.items() if path is None]:
        raise UroLensError(
            "These samples are not in that folder, or do not match their checksums: "
            f"{', '.join(missing)}."
        )
    for name, match in found.items():
        assert match is not None
        with writing_whole(folder / name) as file:
            file.write(match.read_bytes())
