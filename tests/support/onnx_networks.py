"""Small networks with free lengths, spelt as PyTorch's exporters spell the real ones."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import onnx.parser
from onnx import numpy_helper

from support.onnx_graphs import saved

NUMBERS = """
    int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] second = {1},
    int64[1] last = {-1}, float nothing = {0}, float never = {-3e38}
"""

# The padding mask is gathered by sample and position, as transformers does from version 5.
ATTENTION = """
    batch = Shape<end = 1>(ids)
    length = Shape<start = 1>(ids)
    total = Add(past, length)
    start = Squeeze(past)
    end = Squeeze(total)
    positions = Range(start, end, one)
    words = Gather(w_50_8, ids)
    places = Gather(w_400_8, positions)
    x = Add(words, places)

    count = Squeeze(batch)
    samples = Range(zero, count, one)
    keys = Range(zero, end, one)
    by_sample = Unsqueeze(samples, after)
    by_key = Unsqueeze(keys, before)
    both = Max(by_sample, by_key)
    grid = Shape(both)
    sample_grid = Expand(by_sample, grid)
    key_grid = Expand(by_key, grid)
    sample_column = Unsqueeze(sample_grid, last)
    key_column = Unsqueeze(key_grid, last)
    pairs = Concat<axis = -1>(sample_column, key_column)
    flags = Cast<to = 9>(mask)
    present = GatherND(flags, pairs)

    normal = LayerNormalization(x, w_8)
    rows = Reshape(normal, row)
    projected = Gemm(rows, w_8_24)
    stacked_shape = Concat<axis = 0>(batch, length, heads)
    stacked = Reshape(projected, stacked_shape)
    by_head = Transpose<perm = [0, 2, 1, 3]>(stacked)
    q, new_k, new_v = Split<axis = 1, num_outputs = 3>(by_head)
    CACHE
    k_columns = Transpose<perm = [0, 1, 3, 2]>(all_k)
    scores = MatMul(q, k_columns)
    bias = Where(seen, nothing, never)
    biased = Add(scores, bias)
    shares = Softmax(biased)
    mixed = MatMul(shares, all_v)
    by_token = Transpose<perm = [0, 2, 1, 3]>(mixed)
    own_shape = Shape(x)
    joined = Reshape(by_token, own_shape)
    residual = Add(joined, x)
    logits = MatMul(residual, w_8_50)
"""
ATTENTION_NUMBERS = f"""{NUMBERS}, int64[3] after = {{1, 2, 3}}, int64[3] before = {{0, 1, 2}},
    int64[2] row = {{-1, 8}}, int64[2] heads = {{6, 4}}"""

WITHOUT_CACHE = "all_k = Identity(new_k) all_v = Identity(new_v) seen = Identity(present)"
ENCODER = f"""
    encoder (int64[batch, length] ids, int64[batch, length] mask)
        => (float[batch, length, 50] logits, float[batch, 8] pooled)
    <{ATTENTION_NUMBERS}, int64[1] past = {{0}}>
    {{
        {ATTENTION.replace("CACHE", WITHOUT_CACHE)}
        pooled = Gather<axis = 1>(residual, zero)
    }}
"""

WITH_CACHE = """
    all_k = Concat<axis = 2>(k, new_k)
    all_v = Concat<axis = 2>(v, new_v)
    by_query = Unsqueeze(positions, last)
    earlier = LessOrEqual(by_key, by_query)
    seen = And(earlier, present)
"""
DECODER = f"""
    decoder (int64[batch, length] ids, int64[batch, total] mask,
             float[batch, 2, past, 4] k, float[batch, 2, past, 4] v)
        => (float[batch, length, 50] logits,
            float[batch, 2, total, 4] all_k, float[batch, 2, total, 4] all_v)
    <{ATTENTION_NUMBERS}>
    {{
        past = Shape<start = 2, end = 3>(k)
        {ATTENTION.replace("CACHE", WITH_CACHE)}
    }}
"""

UNET = f"""
    unet (float[batch, 3, height, width] image) => (float[batch, 2, height, width] classes)
    <{NUMBERS}, int64[2] two = {{2, 2}}, int64[2] sides = {{2, 3}}>
    {{
        a0 = Conv<pads = [1, 1, 1, 1]>(image, w_4_3_3_3)
        a = Relu(a0)
        b0 = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
        b = Conv<pads = [1, 1, 1, 1]>(b0, w_6_4_3_3)
        c0 = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
        c = ConvTranspose<strides = [2, 2]>(c0, w_6_6_2_2)

        wanted = Shape<start = 2>(b)
        given = Shape<start = 2>(c)
        missing = Sub(wanted, given)
        above = Div(missing, two)
        below = Sub(missing, above)
        widths = Concat<axis = 0>(above, below)
        padded = Pad(c, widths, , sides)
        d0 = Concat<axis = 1>(b, padded)
        d = Conv<pads = [1, 1, 1, 1]>(d0, w_8_12_3_3)

        kept = Shape<end = 2>(d)
        own = Shape<start = 2>(a)
        sizes = Concat<axis = 0>(kept, own)
        larger = Resize<mode = "linear">(d, , , sizes)
        e = Concat<axis = 1>(a, larger)
        classes = Conv(e, w_2_12_1_1)
    }}
"""


def _listener(name, hop):
    """It takes no more than one frame, which is shorter at the lower rate."""
    return f"""{name} () => (float[?, ?] {name}_out) {{
        {name}_frames = Conv<strides = [{hop}]>(channel, w_6_1_{hop})
        {name}_count = Shape<start = 2>({name}_frames)
        {name}_is_one = Equal({name}_count, second)
        {name}_out = If({name}_is_one) <
            then_branch = squeezed () => (float[?, ?] {name}_a) {{
                {name}_a = Squeeze({name}_frames, last)
            }},
            else_branch = kept () => (float[?, ?, ?] {name}_b) {{
                {name}_b = Identity({name}_frames)
            }}>
    }}"""


# As in silero-vad, no length has a name, and the sample rate picks a branch.
VOICE_DETECTOR = f"""
    voice (float[?, ?] sound, float[2, ?, 5] state, int64 rate)
        => (float[?, 1] chance, float[2, ?, 5] next)
    <{NUMBERS}, int64 high = {{16000}}>
    {{
        channel = Unsqueeze(sound, second)
        is_high = Equal(rate, high)
        features = If(is_high) <
            then_branch = {_listener("wide", 200)}, else_branch = {_listener("narrow", 140)}>
        step = Unsqueeze(features, first)
        h, c = Split<num_outputs = 2>(state)
        all, next_h, next_c = LSTM<hidden_size = 5>(step, w_1_20_6, w_1_20_5, , , h, c)
        next = Concat<axis = 0>(next_h, next_c)
        heard = Squeeze(next_h, first)
        score = MatMul(heard, w_5_1)
        chance = Sigmoid(score)
    }}
"""


def _normal(rng, *shape):
    return rng.standard_normal(shape, "float32")


def _texts(rng, batch, length, past=0):
    mask = np.ones((batch, past + length), np.int64)
    mask[0, (past + length) // 2 + 1 :] = 0
    return {"ids": rng.integers(0, 50, (batch, length)), "mask": mask}


def _steps(rng, batch, length, past):
    cache = {name: _normal(rng, batch, 2, past, 4) for name in "kv"}
    return _texts(rng, batch, length, past) | cache


def _images(rng, batch, *sides):
    return {"image": _normal(rng, batch, 3, *sides)}


def _sounds(rng, batch, length, rate):
    sound = _normal(rng, batch, length) / 8
    return {"sound": sound, "state": _normal(rng, 2, batch, 5), "rate": np.array(rate)}


class Example(NamedTuple):
    text: str  # in which each weight is named for its shape
    inputs_for: Callable
    sizes: list[tuple[int, ...]]

    def write(self, folder, rng):
        proto = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {self.text}')
        for name in sorted(set(re.findall(r"\bw(?:_\d+)+", self.text))):
            weight = _normal(rng, *map(int, name.split("_")[1:])) / 2
            proto.graph.initializer.append(numpy_helper.from_array(weight, name))
        return saved(folder, proto)

    def inputs(self, rng):
        return [self.inputs_for(rng, *size) for size in self.sizes]


EXAMPLES = {
    "encoder": Example(ENCODER, _texts, [(1, 1), (3, 7), (2, 131)]),
    "decoder": Example(DECODER, _steps, [(1, 6, 0), (1, 1, 6), (3, 4, 9), (2, 1, 0)]),
    "U-Net": Example(UNET, _images, [(1, 32, 32), (2, 45, 70), (1, 131, 4)]),
    "voice detector": Example(
        VOICE_DETECTOR, _sounds, [(1, 399, 16000), (3, 200, 16000), (2, 150, 8000)]
    ),
}
