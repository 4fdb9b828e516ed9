"""Unpack a zip archive without letting it write outside its folder or fill the disk."""

import shutil
import stat
import zipfile
from pathlib import Path, PureWindowsPath

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs import limits
from urolens.pipeline.inputs.formats import decoding
from urolens.pipeline.inputs.limits import check_limit

MAX_NAME_BYTES = 255
CHUNK_BYTES = 2**20
FREELY_UNPACKED_BYTES = 100 * 10**6
"""Small archives may expand by any factor: a blank picture packs to nearly nothing."""


def unpack(zip_path: Path, into: Path) -> None:
    """Write the archive's files under `into`. All of it is checked before any of it is written."""
    with decoding("zip archive"):
        archive = zipfile.ZipFile(zip_path)
    with archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        targets = [into.joinpath(*_safe_parts(member)) for member in members]
        into.mkdir(parents=True, exist_ok=True)
        _check_size(members, zip_path.stat().st_size, shutil.disk_usage(into).free)
        if len(set(targets)) < len(targets) or set(targets) & _folders_of(targets):
            raise UnreadableError("This zip archive holds two entries of the same name.")
        for member, target in zip(members, targets, strict=True):
            target.parent.mkdir(parents=True, exist_ok=True)
            _extract(archive, member, target)


def _safe_parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    # Windows' rules are the wider ones: both slashes separate, and there are drives.
    name = PureWindowsPath(member.filename)
    if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
        raise UnreadableError("This zip archive names a path outside its own folder, or a link.")
    if not name.parts or ":" in member.filename or len(member.filename.encode()) > MAX_NAME_BYTES:
        raise UnreadableError("This zip archive holds a name that is too long or not valid.")
    if member.flag_bits & 1:
        raise UnreadableError("This zip archive is protected by a password. Unpack it first.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError("This zip archive uses an unusual compression. Unpack it first.")
    return name.parts


def _folders_of(files: list[Path]) -> set[Path]:
    return {folder for file in files for folder in file.parents}


def _check_size(members: list[zipfile.ZipInfo], packed_bytes: int, free_bytes: int) -> None:
    """The declared sizes can be trusted, because zipfile never reads past them."""
    check_limit(len(members), limits.MAX_ARCHIVE_MEMBERS, "files in an archive")
    unpacked_bytes = sum(member.file_size for member in members)
    allowed_bytes = max(FREELY_UNPACKED_BYTES, limits.MAX_ARCHIVE_EXPANSION * packed_bytes)
    check_limit(
        unpacked_bytes,
        min(allowed_bytes, limits.MAX_FILE_BYTES),
        "bytes unpacked from an archive of this size",
    )
    if unpacked_bytes > free_bytes:
        raise UnreadableError("There is not enough free disk space to unpack this archive.")


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    """Copy by hand, so that a full disk is not reported as a damaged archive."""
    with decoding("zip archive"):
        source = archive.open(member)
    with source, target.open("wb") as file:
        while True:
            with decoding("zip archive"):
                chunk = source.read(CHUNK_BYTES)
            if not chunk:
                return
            file.write(chunk)
