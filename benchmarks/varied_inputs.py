"""Inputs of many shapes, as the Python and Java benchmarks both read them."""

from pathlib import Path

import numpy as np

MINILM = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
TEXTS = "MiniLM, 150 texts of 5 to 128 tokens"


def write_texts(path: Path) -> Path:
    random, arrays = np.random.default_rng(0), {}
    for number, length in enumerate(random.integers(5, 129, 150)):
        tokens = arrays[f"{number}.input_ids"] = random.integers(1000, 30000, (1, length))
        arrays[f"{number}.attention_mask"] = np.ones_like(tokens)
        arrays[f"{number}.token_type_ids"] = np.zeros_like(tokens)
    np.savez(path, allow_pickle=False, **arrays)
    return path


def write_images(path: Path) -> Path:
    """Of 160 to 512 pixels a side."""
    random = np.random.default_rng(0)
    arrays = {
        f"{number}.pixels": random.standard_normal((1, 3, *sides), "float32")
        for number, sides in enumerate(random.integers(160, 513, (24, 2)))
    }
    np.savez(path, allow_pickle=False, **arrays)
    return path
