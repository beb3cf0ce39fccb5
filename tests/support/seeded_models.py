"""Small hub models whose weights are drawn from their names. Only NumPy is needed."""

import json
import math
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

RECORDS = Path(__file__).parent / "data" / "architectures"
ON_CANVAS = RECORDS.parent / "detr_on_canvas.ndb"


def drawn(name, shape):
    """Uniform, at a scale that keeps a deep network's values near 1."""
    values = np.random.default_rng(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    if name.endswith("running_var") or (name.endswith("weight") and len(shape) == 1):
        return (1 + values / 4).astype("f4")
    fan_in = math.prod(shape[1:]) if name.endswith("weight") and "embeddings.w" not in name else 12
    return (values * math.sqrt(3 / fan_in)).astype("f4")


def pixels(*shape):
    return np.random.default_rng(5).integers(0, 256, shape, dtype="u1")


def write_model(folder, files, shapes):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    weights = {name: drawn(name, shape) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def recorded(name, folder, **config):
    """The model's folder, and the arrays that its library gave. `config` changes its settings."""
    with np.load(RECORDS / f"{name}.npz") as arrays:
        expected = dict(arrays)
    files, shapes = json.loads(expected.pop("model").tobytes())
    files["config.json"] |= config
    return write_model(folder, files, shapes), expected
