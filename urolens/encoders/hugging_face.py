"""Export a Hugging Face vision transformer. It needs the `convert` extra."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import ModelCard
from transformers import AutoConfig, AutoImageProcessor, AutoModel
from transformers.utils import cached_file

from urolens.encoders.graphs import MAX_WEIGHTS, TOO_LARGE, USUAL_SIDE_PX, Normalisation, Source
from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.errors import UroLensError

FAMILIES = ("dinov2", "dinov2_with_registers", "vit")
OPSET = 18
NO_CODE = {"trust_remote_code": False}
"""A model is data here: no code that comes with it is run."""


def export(
    name: str, file: Path, side_px: int | None, normalisation: Normalisation | None
) -> Source:
    """`name` is a model on the hub, or a folder. Its ONNX graph is written to `file`."""
    transformers.logging.set_verbosity_error()
    config = _config(name)
    side_px = side_px or (config.image_size if config.model_type == "vit" else USUAL_SIDE_PX)
    if side_px % config.patch_size:
        raise UroLensError(f"This model's --side must be a multiple of {config.patch_size}.")
    processor = None if normalisation else _processor(name)
    normalisation = normalisation or _normalisation_of(processor)
    model = _Tokens(_weights(name)).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        example, batch = torch.zeros(2, 3, side_px, side_px), {0: torch.export.Dim("n")}
        torch.onnx.export(
            model, (example,), file, dynamic_shapes=[batch], opset_version=OPSET, verbose=False
        )

    def run(pixels: Rgb) -> Floats:
        """With the makers' own preprocessing, so that our reading of it is checked too."""
        if processor:
            planes = processor(list(pixels), do_resize=False, do_center_crop=False).pixel_values
        else:
            planes = normalisation(pixels).transpose(0, 3, 1, 2)
        with torch.inference_mode():
            return np.asarray(model(torch.from_numpy(np.array(planes))))

    origin = "from a folder" if Path(name).is_dir() else f"{name} on Hugging Face"
    return Source(file, side_px, normalisation, run, credit=origin, terms=_licence(name))


class _Tokens(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, planes: Any) -> Any:
        # DINOv2 fits its positions to the image unasked.
        asked = {"interpolate_pos_encoding": True} if self.model.config.model_type == "vit" else {}
        return self.model(planes, **asked).last_hidden_state


def _config(name: str) -> Any:
    """All that can be refused before the weights are fetched."""
    try:
        family = transformers.PreTrainedConfig.get_config_dict(name)[0].get("model_type")
    except (OSError, ValueError) as error:
        raise UroLensError(
            f"{name} is no file or folder here, and could not be fetched from Hugging Face. For a "
            f"gated model, accept its terms there and run `hf auth login`.\n{error}"
        ) from error
    if family not in FAMILIES:
        raise UroLensError(
            f"Only DINOv2 and ViT models in the format of Transformers are converted, and this "
            f"one's config.json {f'says {family}' if family else 'is missing or names no kind'}. "
            "Export it to ONNX with its makers' code, and add that file."
        )
    config = AutoConfig.from_pretrained(name, **NO_CODE)
    with torch.device("meta"):
        if AutoModel.from_config(config, **NO_CODE).num_parameters() > MAX_WEIGHTS:
            raise UroLensError(TOO_LARGE)
    return config


def _weights(name: str) -> Any:
    try:
        model, loading = AutoModel.from_pretrained(
            name,
            dtype=torch.float32,
            attn_implementation="eager",
            output_loading_info=True,
            **NO_CODE,
        )
    except Exception as error:  # Each format of weights has errors of its own.
        raise UroLensError(f"The model's weights could not be loaded: {error}") from error
    # Transformers fills what is missing with random numbers.
    if missing := sorted(
        key for key in loading["missing_keys"] if "pooler" not in key and "mask_token" not in key
    ):
        raise UroLensError(f"The model lacks {len(missing)} of its weights, such as {missing[0]}.")
    return model


def _processor(name: str) -> Any:
    try:
        return AutoImageProcessor.from_pretrained(name, **NO_CODE)
    except (OSError, ValueError) as error:
        raise UroLensError(
            "The model has no preprocessor_config.json that can be read. Give the --mean and "
            "--std that its makers state."
        ) from error


def _normalisation_of(processor: Any) -> Normalisation:
    scale = 255 * (processor.rescale_factor if processor.do_rescale else 1)
    stated = (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
    return Normalisation(*(tuple(np.broadcast_to(one, 3) / scale) for one in stated))


def _licence(name: str) -> str:
    try:
        card = ModelCard.load(cached_file(name, "README.md"), ignore_metadata_errors=True).data
    except (OSError, ValueError):
        return ""
    return str(card.get("license_name") or card.get("license") or "")
