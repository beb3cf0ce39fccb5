"""Many architectures with seeded random weights, from ONNX, beside ONNX Runtime and OpenVINO."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torchvision import models

import peers
from environment import HELD_TO_AVX2
from ndbridge.infer import Classifier, Predictor
from report import OURS, Result, check_classes, compare

BATCHES = (1, 8)
# The classifiers that gain from Winograd's method, which a Predictor never uses.
WITH_WINOGRAD = ("DenseNet-121", "GoogLeNet", "SqueezeNet")


class _UNet(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128)) -> None:
        super().__init__()
        self.down = torch.nn.ModuleList(map(self._block, (3, *widths), widths))
        self.grow = torch.nn.ModuleList(
            torch.nn.ConvTranspose2d(2 * width, width, 2, stride=2) for width in widths[-2::-1]
        )
        self.up = torch.nn.ModuleList(self._block(2 * width, width) for width in widths[-2::-1])
        self.head = torch.nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def _block(inputs: int, outputs: int) -> torch.nn.Module:
        return torch.nn.Sequential(
            torch.nn.Conv2d(inputs, outputs, 3, padding=1),
            torch.nn.ReLU(),
            torch.nn.Conv2d(outputs, outputs, 3, padding=1),
            torch.nn.ReLU(),
        )

    def forward(self, x: torch.Tensor) -> Any:
        skips: list[torch.Tensor] = []
        for block in self.down:
            x = block(torch.nn.functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for grow, block, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([skip, grow(x)], 1))
        return self.head(x)


def _ssdlite() -> Any:
    """Up to its boxes and scores: random weights give suppression nothing realistic to do."""
    whole = models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    whole.backbone.register_forward_hook(lambda _model, _inputs, maps: list(maps.values()))
    whole.head.register_forward_hook(lambda _model, _inputs, parts: torch.cat([*parts.values()], 2))
    return torch.nn.Sequential(whole.backbone, whole.head)


# What makes each model, and the side of its images.
FAMILIES: dict[str, tuple[Callable[[], Any], int]] = {
    "ResNeXt-50": (models.resnext50_32x4d, 224),
    "DenseNet-121": (models.densenet121, 224),
    "DeepLabV3": (
        partial(models.segmentation.deeplabv3_mobilenet_v3_large, weights_backbone=None),
        320,
    ),
    "SSDLite": (_ssdlite, 320),
    "EfficientNet-B0": (models.efficientnet_b0, 224),
    "RegNetY-800MF": (models.regnet_y_800mf, 224),
    "ShuffleNetV2": (models.shufflenet_v2_x1_0, 224),
    "ConvNeXt-T": (models.convnext_tiny, 224),
    "Swin-T": (models.swin_t, 224),
    "MobileNetV2": (models.mobilenet_v2, 224),
    "GoogLeNet": (partial(models.googlenet, aux_logits=False, init_weights=False), 224),
    "SqueezeNet": (models.squeezenet1_1, 224),
    "MnasNet": (models.mnasnet1_0, 224),
    "U-Net": (_UNet, 256),
    "Inception-v3": (partial(models.inception_v3, aux_logits=False, init_weights=False), 299),
    "GhostNet": (partial(timm.create_model, "ghostnet_100"), 224),
    "MobileViT-XS": (partial(timm.create_model, "mobilevit_xs"), 256),
}


def onnx_file(family: str) -> Path:
    """Its batch is free."""
    path = peers.EXPORTS / f"{family}.onnx"
    if path.exists():
        return path
    make, side = FAMILIES[family]
    torch.manual_seed(0)
    model = make().eval()
    # With the statistics of real activations, values neither vanish nor explode with depth.
    norms = [each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 0.9
    if norms:
        with torch.no_grad():
            model(torch.randn(2, 3, side, side))
    peers.EXPORTS.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 3, side, side),),
        path,
        input_names=["pixels"],
        dynamic_axes={"pixels": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    return path


def _compared(family: str, batch: int) -> Iterator[Result]:
    path, side = onnx_file(family), FAMILIES[family][1]
    images = np.random.default_rng(0).standard_normal((batch, 3, side, side), np.float32)
    others = peers.onnx_contenders(path, {"pixels": images})
    work, timed = f"{family}, batch {batch}", partial(compare, rounds=3, dtype="float32")
    predictor = Predictor(path)
    ours = {OURS: lambda: predictor.predict(images)[0]}
    yield timed(work, ours | others, series=f"batch {batch}")
    if family in WITH_WINOGRAD:
        classifier = Classifier(path, scores="logits")
        ranks = {OURS: lambda: classifier.classify_batch(images, top_k=5)}
        check = partial(check_classes, top_k=5)
        yield timed(f"{work}, through Classifier", ranks | others, check=check, series="Classifier")


def families() -> Iterator[Result]:
    for batch in BATCHES:
        for family in FAMILIES:
            # Held to AVX2, OpenVINO crashes on this one.
            if not (HELD_TO_AVX2 and family == "MobileViT-XS"):
                yield from _compared(family, batch)
