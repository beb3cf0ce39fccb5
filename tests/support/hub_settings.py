"""Changes to the configs of recorded models. `data/architectures/make.py` records their results."""

import json

from support.seeded_models import recorded

TIMM = {"model_type": "timm_backbone", "backbone": "resnet10t", "out_indices": [4]}
OLD = {"backbone_config": None, "backbone": "resnet10t"}
TWINS = {"model_type": "resnet", "embedding_size": 8, "hidden_sizes": [16, 16], "depths": [1, 1]}

DETRS = {
    "dilated pooling": ("detr_pooled", OLD | {"dilation": True}),
    "stride 8": ("detr_pooled", {"backbone_config": TIMM | {"output_stride": 8}}),
    "dilation beside a backbone's config": (
        "detr_pooled",
        {"backbone_config": TIMM, "dilation": True, "backbone_kwargs": {"output_stride": 8}},
    ),
    "stage by name": ("detr_twins", {"backbone_config": TWINS | {"out_features": ["stage1"]}}),
    "stage by number": ("detr_twins", {"backbone_config": TWINS | {"out_indices": [0, -2]}}),
    "heads by another name": ("detr", {"num_attention_heads": 4}),
}

VIT = {"image_processor_type": "ViTImageProcessor", "size": 6}
CONVNEXT = {"image_processor_type": "ConvNextImageProcessor", "size": 6}
DETR = {"image_processor_type": "DetrImageProcessor"}
PADDED = {"pad_size": {"height": 9, "width": 9}}


def processor(settings):
    return {"preprocessor_config.json": settings}


# The files that take the place of a model's own processor.
PROCESSORS = {
    "combined file": processor(VIT) | {"processor_config.json": {"image_processor": CONVNEXT}},
    "combined file alone": {"processor_config.json": {"image_processor": VIT}},
    "combined file without one": processor(VIT) | {"processor_config.json": {"other": 1}},
    "null do_normalize": processor(VIT | {"do_normalize": None}),
    "null do_rescale": processor(CONVNEXT | {"do_rescale": None}),
    "size as a list": processor(DETR | {"size": [5, 7]}),
    "max_size": processor(DETR | {"size": 8, "max_size": 9}),
    "max_size beside sides": processor(
        DETR | {"size": {"shortest_edge": 8, "longest_edge": 20}, "max_size": 9}
    ),
    "no padding": processor(DETR | PADDED | {"size": 4, "pad_and_return_pixel_mask": False}),
    "idle pad_size": processor(VIT | PADDED),
    "idle crop": processor(DETR | {"size": 6, "do_center_crop": True, "crop_size": 2}),
    "kind in the config": processor({"size": 6, "crop_pct": 0.5})
    | {"config.json": {"image_processor_type": "ViTImageProcessorFast"}},
}


def with_files(name, folder, files):
    """A recorded model with these files for its processor. A config.json changes its own."""
    recorded(name, folder, **files.get("config.json", {}))
    (folder / "preprocessor_config.json").unlink(missing_ok=True)
    for file in files.keys() - {"config.json"}:
        (folder / file).write_text(json.dumps(files[file]))
    return folder
