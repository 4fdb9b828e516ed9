"""Small Hugging Face folders with random weights. Call it in a worker: it imports PyTorch."""

import json


def write_folder(folder, family, **settings):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.for_model(family, image_size=64, patch_size=16, **sizes, **settings)
    AutoModel.from_config(config).save_pretrained(folder)
    colours = {"image_mean": [0.7, 0.5, 0.6], "image_std": [0.2, 0.3, 0.1]}
    preprocessing = {"image_processor_type": "ViTImageProcessor", **colours}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    (folder / "README.md").write_text("---\nlicense: other\nlicense_name: lab-only\n---\n")
    return str(folder)
