"""Records what timm and transformers give in float64 for the models of seeded_models.py.

Run it with PyTorch, timm and transformers installed, and tests/ on PYTHONPATH.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
import transformers as hf
from PIL import Image
from safetensors.numpy import load_file

from support.hub_settings import DETRS, PROCESSORS, TWINS, with_files
from support.seeded_models import RECORDS, drawn, pixels, recorded, write_model

PICTURE = Image.fromarray(pixels(45, 70, 3))
LABELS = {"id2label": dict(enumerate(["ant", "bee", "cat", "dog"]))}
VIT = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 20}
DETR = {
    **LABELS,
    "d_model": 16,
    "num_queries": 7,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 20,
}
SMALL_RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 2]}


def save(name, files, shapes, **arrays):
    model = np.frombuffer(json.dumps([files, shapes]).encode(), "u1")
    np.savez_compressed(RECORDS / name, model=model, **arrays)


def mobilenet(name, channels=3):
    model = timm.create_model(name, num_classes=5, in_chans=channels).eval()
    state = model.state_dict()
    shapes = {key: list(value.shape) for key, value in state.items() if value.is_floating_point()}
    model.load_state_dict(state | {key: torch.tensor(drawn(key, shapes[key])) for key in shapes})
    settings = {"input_size": [channels, 37, 50]}
    logits = model.double()(torch.tensor(pixels(2, channels, 37, 50) / 64 - 2))
    save(
        name,
        {"config.json": {"architecture": name, "pretrained_cfg": settings}},
        shapes,
        logits=logits,
    )


def seeded(kind, config, processor):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kind(config).save_pretrained(folder)
        processor.save_pretrained(folder)
        files = {path.name: json.loads(path.read_text()) for path in folder.glob("*.json")}
        stored = load_file(folder / "model.safetensors")
        shapes = {key: value.shape for key, value in stored.items() if value.dtype.kind == "f"}
        model = kind.from_pretrained(
            write_model(folder, files, shapes), attn_implementation="eager"
        )
    return model.double().eval(), files, shapes


def vit(name, kind, sides, **settings):
    grey = {"image_mean": [0.4], "image_std": [0.3]} if "num_channels" in settings else {}
    size = {"height": sides[0], "width": sides[1]}
    processor = hf.ViTImageProcessorPil(size=size, **grey)
    model, files, shapes = seeded(
        kind, hf.ViTConfig(image_size=sides, **VIT, **settings), processor
    )
    model.set_attn_implementation("sdpa")  # the eager softmax is in float32
    sample = processor(PICTURE.convert("L") if grey else PICTURE, return_tensors="pt").pixel_values
    save(name, files, shapes, sample=sample, **model(sample.double()))


def detr(name, **settings):
    processor = hf.DetrImageProcessorPil(size={"shortest_edge": 64, "longest_edge": 90})
    model, files, shapes = seeded(
        hf.DetrForObjectDetection, hf.DetrConfig(**DETR, **settings), processor
    )
    arrays = {}
    for suffix, padding in {"": {}, "_padded": {"pad_size": {"height": 97, "width": 130}}}.items():
        inputs = processor(PICTURE, return_tensors="pt", **padding)
        outputs = model(inputs.pixel_values.double(), inputs.pixel_mask)
        (found,) = processor.post_process_object_detection(outputs, 0, [PICTURE.size[::-1]])
        results = {"logits": outputs.logits, "pred_boxes": outputs.pred_boxes}
        results |= {"sample": inputs.pixel_values, "mask": inputs.pixel_mask.bool(), **found}
        arrays |= {key + suffix: value for key, value in results.items()}
    save(name, files, shapes, **arrays)


def wrapper(name):
    settings = {"input_size": [3, 32, 32], "crop_pct": 0.9, "mean": [0.4] * 3, "std": [0.2] * 3}
    config = hf.TimmWrapperConfig(
        architecture="resnet10t.c3_in1k", pretrained_cfg=settings, **LABELS
    )
    processor = hf.TimmWrapperImageProcessor(settings)
    model, files, shapes = seeded(hf.TimmWrapperForImageClassification, config, processor)
    sample = processor(PICTURE).pixel_values
    save(name, files, shapes, sample=sample, **model(sample.double()))


def detr_logits(name, config):
    with tempfile.TemporaryDirectory() as folder:
        recorded(name, Path(folder), **config)
        model = hf.DetrForObjectDetection.from_pretrained(folder, attn_implementation="eager")
    return model.double()(torch.tensor(pixels(1, 3, 45, 70) / 64 - 2)).logits


def prepared(files):
    with tempfile.TemporaryDirectory() as folder:
        with_files("detr", Path(folder), files)
        processor = hf.AutoImageProcessor.from_pretrained(folder, backend="pil")
    return processor(PICTURE).pixel_values[0]


def changed_settings():
    arrays = {case: detr_logits(*change) for case, change in DETRS.items()}
    arrays |= {case: prepared(files) for case, files in PROCESSORS.items()}
    np.savez_compressed(RECORDS / "settings", **arrays)


with torch.no_grad():
    mobilenet("mobilenetv3_large_075")
    mobilenet("mobilenetv3_large_150d")
    mobilenet("tf_mobilenetv3_small_075")
    mobilenet("tf_mobilenetv3_large_minimal_100", channels=1)
    vit("vit", hf.ViTForImageClassification, (16, 24), patch_size=8, **LABELS)
    vit(
        "vit_grey",
        hf.ViTForImageClassification,
        (18, 18),
        patch_size=(4, 6),
        num_channels=1,
        qkv_bias=False,
        hidden_act="gelu_new",
        layer_norm_eps=1e-3,
        **LABELS,
    )
    vit("vit_headless", hf.ViTModel, (16, 16), patch_size=8, hidden_act="quick_gelu")
    detr("detr", backbone_config=hf.ResNetConfig(**SMALL_RESNET, out_features=["stage2"]))
    detr(
        "detr_auxiliary",
        backbone_config=hf.ResNetConfig(
            **SMALL_RESNET, layer_type="basic", out_features=["stage2"]
        ),
        auxiliary_loss=True,
        activation_function="gelu",
    )
    detr("detr_dilated", backbone="resnet26", dilation=True)
    detr("detr_pooled", backbone="resnet10t")
    detr("detr_twins", backbone_config=TWINS)
    wrapper("timm_wrapper")
    changed_settings()
