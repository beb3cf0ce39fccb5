"""Small seeded ResNets in timm's and transformers' forms, each with a plain NumPy twin."""

import json
import struct

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CLASSES = 6
MEAN, STD = [0.4, 0.5, 0.6], [0.2, 0.25, 0.3]


def windows(x, size, stride, fill):
    pad = [(0, 0), (0, 0), (size // 2,) * 2, (size // 2,) * 2]
    padded = np.pad(x, pad, constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(2, 3))[:, :, ::stride, ::stride]


def halved(x):
    """The mean of each 2 x 2 tile, or of as much as there is of it."""
    pad = [(0, 0), (0, 0), (0, x.shape[2] % 2), (0, x.shape[3] % 2)]
    x = np.pad(x, pad, constant_values=np.nan)
    return np.nanmean([x[:, :, i::2, j::2] for i in (0, 1) for j in (0, 1)], axis=0)


def relu(x):
    return np.maximum(x, 0)


def pooled(x):
    return windows(x, 3, 2, -np.inf).max(axis=(4, 5))


class Checkpoint:
    """Draws each layer's weights as it is first run, exactly representable in `stored`."""

    def __init__(self, stored):
        self.stored, self.weights, self.rng = stored, {}, np.random.default_rng(1)

    def draw(self, name, shape, low, high):
        if name not in self.weights:
            values = self.rng.uniform(low, high, shape)
            if self.stored == "BF16":
                values = (values.astype("f4").view("u4") & 0xFFFF0000).view("f4")
            else:
                values = values.astype(f"float{self.stored[1:]}")
            self.weights[name] = values
        return self.weights[name].astype("f8")

    def conv_norm(self, x, conv, norm, channels, size, stride=1, groups=1):
        shape = (channels, x.shape[1] // groups, size, size)
        limit = (5 / np.prod(shape[1:])) ** 0.5
        kernel = self.draw(f"{conv}.weight", shape, -limit, limit)
        parts = zip(
            np.split(windows(x, size, stride, 0), groups, axis=1),
            np.split(kernel, groups),
            strict=True,
        )
        y = np.concatenate([np.einsum("nchwij,ocij->nohw", *part) for part in parts], axis=1)
        ranges = {"running_mean": -0.5, "running_var": 0.5, "weight": 0.5, "bias": -0.5}
        mean, variance, gain, bias = (
            self.draw(f"{norm}.{part}", channels, low, low + 1)[:, None, None]
            for part, low in ranges.items()
        )
        self.weights[f"{norm}.num_batches_tracked"] = np.array(7)
        return (y - mean) / np.sqrt(variance + 1e-5) * gain + bias

    def head(self, x, name):
        weight = self.draw(f"{name}.weight", (CLASSES, x.shape[1]), -0.1, 0.1)
        return x.mean(axis=(2, 3)) @ weight.T + self.draw(f"{name}.bias", CLASSES, -1, 1)

    def write_weights(self, path, names):
        header, data = {}, b""
        for name in names:
            values = self.weights[name]
            kind = "I64" if values.dtype.kind == "i" else self.stored
            raw = (values.view("u4") >> 16).astype("u2") if kind == "BF16" else values
            span = [len(data), len(data) + raw.nbytes]
            header[name] = {"dtype": kind, "shape": values.shape, "data_offsets": span}
            data += raw.tobytes()
        text = json.dumps(header).encode()
        path.write_bytes(struct.pack("<Q", len(text)) + text + data)

    def write(self, folder, *, shards=1, **config):
        """`config` adds to the settings of config.json."""
        folder.mkdir(parents=True, exist_ok=True)
        if not self.weights:
            self.logits(np.zeros((1, 3, 8, 8)))
        files = self.configs()
        files["config.json"] |= config
        names = sorted(self.weights)
        if shards == 1:
            self.write_weights(folder / "model.safetensors", names)
        else:
            places = {name: f"model-{at % shards}.safetensors" for at, name in enumerate(names)}
            files["model.safetensors.index.json"] = {"weight_map": places}
            for shard in range(shards):
                self.write_weights(folder / f"model-{shard}.safetensors", names[shard::shards])
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))
        return folder


class Timm(Checkpoint):
    def __init__(self, architecture="resnet18", *, bottleneck=False, groups=1, stored="F32"):
        super().__init__(stored)
        self.architecture, self.bottleneck, self.groups = architecture, bottleneck, groups

    def configs(self):
        settings = {"input_size": [3, 32, 32], "crop_pct": 0.9, "mean": MEAN, "std": STD}
        return {"config.json": {"architecture": self.architecture, "pretrained_cfg": settings}}

    def block(self, x, name, width, stride):
        def layer(x, at, *settings):
            return self.conv_norm(x, f"{name}.conv{at}", f"{name}.bn{at}", *settings)

        if self.bottleneck:
            y = relu(layer(relu(layer(x, 1, 8, 1)), 2, 8, 3, stride, self.groups))
            y = layer(y, 3, width, 1)
        else:
            y = layer(relu(layer(x, 1, width, 3, stride)), 2, width, 3)
        down = f"{name}.downsample"
        if x.shape[1] != width and self.architecture[-1] in "dt":
            x = self.conv_norm(halved(x) if stride == 2 else x, f"{down}.1", f"{down}.2", width, 1)
        elif x.shape[1] != width:
            x = self.conv_norm(x, f"{down}.0", f"{down}.1", width, 1, stride)
        return relu(x + y)

    def logits(self, x):
        if self.architecture[-1] in "cdst" and not self.architecture.startswith("resnext"):
            x = relu(self.conv_norm(x, "conv1.0", "conv1.1", 3, 3, 2))
            x = relu(self.conv_norm(x, "conv1.3", "conv1.4", 5, 3))
            x = self.conv_norm(x, "conv1.6", "bn1", 8, 3)
        else:
            x = self.conv_norm(x, "conv1", "bn1", 8, 7, 2)
        x = pooled(relu(x))
        for stage, depth in enumerate([1, 2, 1, 1]):
            for number in range(depth):
                stride = 2 if stage > 0 and number == 0 else 1
                width = 8 + 4 * (stage + self.bottleneck)
                x = self.block(x, f"layer{stage + 1}.{number}", width, stride)
        return self.head(x, "fc")


class Transformers(Checkpoint):
    def __init__(self, layer_type="bottleneck", *, stored="F32", **flags):
        super().__init__(stored)
        self.config = {"model_type": "resnet", "layer_type": layer_type, "depths": [1, 2], **flags}

    def configs(self):
        labels = {str(index): f"class {index}" for index in range(CLASSES)}
        processor = {
            "image_processor_type": "ConvNextImageProcessor",
            "size": {"shortest_edge": 32},
        }
        return {
            "config.json": self.config | {"id2label": labels},
            "preprocessor_config.json": processor | {"image_mean": MEAN, "image_std": STD},
        }

    def layer(self, x, name, *settings):
        return self.conv_norm(x, f"{name}.convolution", f"{name}.normalization", *settings)

    def block(self, x, name, width, stride):
        if self.config["layer_type"] == "basic":
            layers = [(width, 3, stride), (width, 3)]
        elif self.config.get("downsample_in_bottleneck"):
            layers = [(4, 1, stride), (4, 3), (width, 1)]
        else:
            layers = [(4, 1), (4, 3, stride), (width, 1)]
        y = x
        for at, settings in enumerate(layers):
            y = self.layer(relu(y) if at else y, f"{name}.layer.{at}", *settings)
        if x.shape[1] != width or stride != 1:
            x = self.layer(x, f"{name}.shortcut", width, 1, stride)
        return relu(x + y)

    def logits(self, x):
        x = pooled(relu(self.layer(x, "resnet.embedder.embedder", 8, 7, 2)))
        for stage, depth in enumerate(self.config["depths"]):
            halves = stage > 0 or self.config.get("downsample_in_first_stage")
            for number in range(depth):
                name = f"resnet.encoder.stages.{stage}.layers.{number}"
                x = self.block(x, name, 8 + 8 * stage, 2 if halves and number == 0 else 1)
        return self.head(x, "classifier.1")
