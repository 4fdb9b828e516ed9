"""Real tissue from public collections, fetched only when asked for and checked by its SHA-256."""

from dataclasses import dataclass
from pathlib import Path

from urolens.cases.intake import Order
from urolens.cases.records import Item, Scale
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import PROSTATE, Organ
from urolens.workspace import Workspace

CHUNK_BYTES = 2**18


@dataclass(frozen=True)
class RemoteFile:
    name: str
    path: str
    sha256: str


@dataclass(frozen=True)
class Download:
    """Files that make one case. They are kept in the data folder, so each is fetched once."""

    title: str
    credit: str
    organ: Organ
    um_per_px: float
    base_url: str
    files: tuple[RemoteFile, ...]

    def add_to(self, space: Workspace) -> list[Item]:
        paths = [self._fetch(file, space.store.folder / "samples") for file in self.files]
        scale = Scale(um_per_px=self.um_per_px, origin="entered")
        order = Order(organ=self.organ.key, alias=self.title, fallback_scale=scale)
        return space.link_in(paths, order)

    def _fetch(self, file: RemoteFile, folder: Path) -> Path:
        import pooch  # It brings an HTTP client, which nothing else needs.

        url, downloader = self.base_url + file.path, pooch.HTTPDownloader(chunk_size=CHUNK_BYTES)
        try:
            return Path(pooch.retrieve(url, file.sha256, file.name, folder, downloader=downloader))
        except OSError as error:
            raise UroLensError(
                "The sample could not be downloaded. It needs an internet connection and room on "
                "the disk; the other samples work offline."
            ) from error
        except ValueError as error:
            raise UroLensError(
                "The download does not match its checksum, so it was thrown away."
            ) from error


DOWNLOADS = (
    Download(
        "Four prostate patches from Zurich",
        "Benign and patterns 3, 4 and 5, as pathologists labelled them. Arvaniti et al. 2018, CC0. "
        "The model has learned from this collection.",
        PROSTATE,
        0.23,
        "https://raw.githubusercontent.com/Bit-2310/Gleason_Classifier/"
        "ffc190bd9b0ba2de17018092781f5beb1f774c3e/Data/",
        (
            RemoteFile(
                "benign.jpg",
                "Benign/im1.jpg",
                "f002273bcb36becf9cc6d1a18569bae8ea4be7efab6e858516b6481eaf80776b",
            ),
            RemoteFile(
                "pattern-3.jpg",
                "Gleason3/im100.jpg",
                "572ab60bfcd066e4a310a2bad944fbcbea5ff6cad4b6605768db2ec940beca67",
            ),
            RemoteFile(
                "pattern-4.jpg",
                "Gleason4/im101.jpg",
                "98b3643ef15f9350501c8a7f08f39a141dda0f12c395949353c613c6df93c4ed",
            ),
            RemoteFile(
                "pattern-5.jpg",
                "Gleason5/im151.jpg",
                "36cffe43abcfe5d0a5d00f55a6b3b613bcb522778354f920e1657d04cf28d22d",
            ),
        ),
    ),
    Download(
        "A prostate needle biopsy from PANDA",
        "A whole slide reported as Gleason 4+3. Radboud UMC and Karolinska Institutet, Bulten et "
        "al. 2022, CC BY-NC-SA 4.0.",
        PROSTATE,
        0.486,
        "https://raw.githubusercontent.com/aleix-albaiges/DIgipatics/"
        "328711b701a6fb6f234914d27a18df1011d90923/PANDAS/",
        (
            RemoteFile(
                "biopsy.tiff",
                "006f6aa35a78965c92fffd1fbd53a058.tiff",
                "e47d7a7ddc8867066b758ab39afbabb859bdf99a840fd21dce4e664f9715f3f7",
            ),
        ),
    ),
)
