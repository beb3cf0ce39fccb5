"""One compiled training step of the example's networks, beside PyTorch's step of the same."""

import runpy
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

import ndbridge as nd
from ndbridge import train
from report import OURS, Result, check_equal, compare

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples/train_classifier.py"))
BATCH = 64
SIDES = 8, 28  # of scikit-learn's digits, and of MNIST's
RATE, DECAY = 1e-3, 0.01


class _Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, first: Any, second: Any, shortcut: Any) -> None:
        super().__init__()
        self.first, self.second, self.shortcut = first, second, shortcut

    def forward(self, x: Any) -> Any:
        return (self.second(self.first(x).relu_()) + self.shortcut(x)).relu_()


def _twin(layer: Any) -> Any:
    """The same layer in PyTorch. Its weights have the same names."""
    match layer:
        case train.Sequential():
            return nn.Sequential(*map(_twin, layer.layers))
        case train.Dense():
            return nn.LazyLinear(layer.features, layer.has_bias)
        case train.Conv():
            window = layer.stride, layer.padding, layer.dilation
            return nn.LazyConv2d(layer.channels, *layer.size, *window, bias=layer.has_bias)
        case train.BatchNorm():
            return nn.LazyBatchNorm2d()
        case train.MaxPool():
            return nn.MaxPool2d(layer.size)
        case train.GlobalAvgPool():
            return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        case train.Flatten():
            return nn.Flatten()
        case train.Dropout():
            return nn.Dropout(layer.rate)
        case nd.relu:
            return nn.ReLU(inplace=True)
    return _Residual(*map(_twin, (layer.first, layer.second, layer.shortcut)))


def _pytorch_step(
    model: train.Layer, x: Any, y: Any, layout: Any, *, compiled: bool = False
) -> Callable[[], float]:
    images, labels = torch.from_numpy(x).to(memory_format=layout), torch.from_numpy(y)
    twin = _twin(model).to(images.dtype)
    twin(images)
    weights = {name: torch.from_numpy(np.array(each)) for name, each in model.weights().items()}
    twin.load_state_dict(twin.state_dict() | weights)
    twin.to(memory_format=layout)
    optimizer = torch.optim.AdamW(twin.parameters(), RATE, weight_decay=DECAY, fused=True)

    def plain_loss(images: Any, labels: Any) -> Any:
        return nn.functional.cross_entropy(twin(images), labels)

    # The optimizer is one fused kernel already.
    loss_of = torch.compile(plain_loss, dynamic=False) if compiled else plain_loss

    def step() -> float:
        optimizer.zero_grad()
        loss = loss_of(images, labels)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def _steps(
    model: train.Layer, side: int, dtype: str, *, with_compiled: bool = False
) -> dict[str, Callable[[], float]]:
    """Each starts from the same weights, and gives its loss."""
    rng = np.random.default_rng(0)
    x, y = rng.random((BATCH, 1, side, side)).astype(dtype), rng.integers(10, size=BATCH)
    images, labels = nd.asarray(x), nd.asarray(y)
    model.initialize([nd.DataDesc("data", x.shape, dtype)], seed=0)
    optimizer = train.Adam(RATE, weight_decay=DECAY, decoupled=True)
    trainer = train.Trainer(model, train.cross_entropy, optimizer, seed=0)
    steps = {
        OURS: lambda: trainer.step(images, labels),
        "PyTorch": _pytorch_step(model, x, y, torch.contiguous_format),
        "PyTorch channels-last": _pytorch_step(model, x, y, torch.channels_last),
    }
    if with_compiled:
        torch.compiler.reset()  # after a few networks it would fall back to eager steps
        steps["torch.compile"] = _pytorch_step(model, x, y, torch.channels_last, compiled=True)
    return steps


def training() -> Iterator[Result]:
    for side, name, dtype in product(SIDES, EXAMPLE["NETWORKS"], ("float32", "float64")):
        work, network = f"{name}, {side} by {side}", EXAMPLE["NETWORKS"][name]
        # The two draw different masks, so they are checked against each other without dropout.
        plain = [layer for layer in network().layers if not isinstance(layer, train.Dropout)]
        steps = _steps(train.Sequential(*plain), side, dtype)
        losses = {who: np.array([step(), step()], dtype) for who, step in steps.items()}
        check_equal(work, losses)
        # Compiling takes PyTorch some twenty seconds a network.
        steps = _steps(network(), side, dtype, with_compiled=dtype == "float32")
        yield compare(work, steps, check=lambda *_: None, dtype=dtype)
