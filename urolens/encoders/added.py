"""The encoders that were added to a data folder, by name."""

from pathlib import Path

from pydantic import ValidationError

from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.pipeline.errors import UroLensError


def added_encoders(encoders_dir: Path) -> dict[str, EncoderManifest]:
    """By key, in the order of their names. No graph is read."""
    found = {}
    for path in encoders_dir.glob("*.json"):
        try:
            found[path.stem] = EncoderManifest.model_validate_json(path.read_bytes())
        except ValidationError:
            raise UroLensError(
                f"{path} is damaged. Delete it, and add its encoder again."
            ) from None
    return dict(sorted(found.items(), key=lambda entry: entry[1].name))


def find_encoder(name: str, encoders_dir: Path) -> Encoder:
    return Encoder.read(encoders_dir, _key_of(name, encoders_dir))


def remove_encoder(name: str, encoders_dir: Path) -> None:
    """Models that were fitted on it hold their own copy."""
    key = _key_of(name, encoders_dir)
    for kind in ("json", "onnx"):
        (encoders_dir / f"{key}.{kind}").unlink(missing_ok=True)


def _key_of(name: str, encoders_dir: Path) -> str:
    keys = {manifest.name: key for key, manifest in added_encoders(encoders_dir).items()}
    if name not in keys:
        added = f"Those added are: {', '.join(keys)}." if keys else "See `urolens encoder add`."
        raise UroLensError(f"No encoder is named {name}. {added}")
    return keys[name]
