"""Every kind of kernel, on arrays large enough to be shared between threads."""

import hashlib

import numpy as np

import ndbridge as nd


def results(dtype):
    rng = np.random.default_rng(0)

    def normal(*shape):
        return nd.asarray(rng.standard_normal(shape).astype(dtype))

    a, b, image = normal(301, 523), normal(523, 301), normal(3, 21, 30, 31)
    filters, depthwise, statistics = normal(37, 21, 3, 3), normal(21, 1, 5, 5), abs(normal(4, 37))

    def network(x):
        x = nd.relu(nd.batch_norm(nd.conv(x, filters, padding=1), *statistics))
        return nd.softmax(nd.max_pool(x, 3, stride=2).sum((2, 3)) / 1000 @ b[:37])

    return {
        "arithmetic": (a * b.T + a / 3) % 0.7,
        "exp and pow": nd.exp(a) ** b.T,
        "sum of all": a.sum(),
        "sum of rows": a.sum(0),
        "sum of columns": a.sum(1),
        "product": nd.prod(1 + a / 100, 0),
        "softmax": nd.softmax(a),
        "matmul": a @ b,
        "matrix times vector": a @ b[:, 0],
        "conv": nd.conv(image, filters, stride=2),
        "depthwise conv": nd.conv(image, depthwise, padding=2, groups=21),
        "avg_pool": nd.avg_pool(image, 3, stride=1, padding=1),
        "program": nd.compile(network)(image),
    }


def digests():
    return {
        f"{name} in {dtype}": hashlib.sha256(np.asarray(result).tobytes()).hexdigest()
        for dtype in ("float32", "float64")
        for name, result in results(dtype).items()
    }
