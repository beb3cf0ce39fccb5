"""Reduces a photograph to a few colours with k-means.

python examples/k_means.py examples/cat.png poster.png
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import ndbridge as nd


def nearest(points: nd.NDArray, centres: nd.NDArray) -> nd.NDArray:
    # A point's own squared length is part of every distance, so it can be left out.
    return nd.argmin(nd.vecdot(centres, centres) - 2 * (points @ centres.T), axis=1)


@nd.compile
def improved(points: nd.NDArray, centres: nd.NDArray) -> nd.NDArray:
    members = nd.one_hot(nearest(points, centres), len(centres), dtype=points.dtype)
    counts = members.sum(axis=0)[:, None]
    return nd.where(counts > 0, members.T @ points / counts, centres)


def k_means(points: nd.NDArray, count: int, most_steps: int = 100) -> nd.NDArray:
    by_brightness = nd.argsort(points.sum(axis=1))
    centres = points[by_brightness[nd.linspace(0, len(points) - 1, count, dtype=nd.int64)]]
    for _ in range(most_steps):
        centres, before = improved(points, centres), centres
        if nd.allclose(centres, before, atol=0.1):
            break
    return centres


def main() -> None:
    parser = argparse.ArgumentParser(description="Reduces a photograph to a few colours.")
    parser.add_argument("source", nargs="?", default=Path(__file__).with_name("cat.png"))
    parser.add_argument("target", nargs="?", default="poster.png")
    parser.add_argument("--colours", type=int, default=8)
    arguments = parser.parse_args()

    image = nd.asarray(ImageOps.exif_transpose(Image.open(arguments.source)).convert("RGB"))
    pixels = image.reshape(-1, 3).astype(nd.float32)
    palette = k_means(pixels, arguments.colours).round()
    poster = palette[nearest(pixels, palette)]
    Image.fromarray(np.asarray(poster.astype(nd.uint8).reshape(image.shape))).save(arguments.target)
    print(f"root mean square error: {nd.sqrt(nd.mean((poster - pixels) ** 2)):.1f} levels")


if __name__ == "__main__":
    main()
