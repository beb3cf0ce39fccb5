"""Files that are small, or mostly holes, and that each pass one limit in docs/limits.md."""

import io
import json
import os
import struct
import zipfile
import zlib

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from support.mxnet_checkpoints import write_graph
from support.onnx_graphs import model, node

MIB = 1 << 20


def _encoded(kind, **options):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind, **options)
    return bytearray(file.getvalue())


def png(width, height):
    data = _encoded("PNG")
    struct.pack_into(">II", data, 16, width, height)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return data


def jpeg(width, height):
    data = _encoded("JPEG")
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    return data


def jpeg_of_scans(count):
    data = _encoded("JPEG", progressive=True)
    more = count - data.count(b"\xff\xda")
    return data[:-2] + data[data.rindex(b"\xff\xda") : -2] * more + data[-2:]


def gif(width, height):
    data = _encoded("GIF")
    struct.pack_into("<HH", data, 6, width, height)
    return data


def bmp(width, height):
    data = _encoded("BMP")
    struct.pack_into("<ii", data, 18, width, height)
    return data


def npy_header(shape):
    header = str({"descr": "|u1", "fortran_order": False, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


def _deflated(data):
    """Without an end, so that such pieces can follow each other."""
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)


def zipped(entries, bomb=None):
    """A bomb is one more entry: its name, how it starts, and the mebibytes of spaces after that."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
        if bomb:
            name, start, count = bomb
            stream = _deflated(start) + _deflated(b" " * MIB) * count + b"\3\0"
            archive.writestr(name, stream, zipfile.ZIP_STORED)
            entry = archive.getinfo(name)
            entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, len(start) + count * MIB
    return file.getvalue()


MANIFEST = "ndb 1\nprogram float32 p\noutput y\n"


def ndb(program, manifest=MANIFEST, bomb=None):
    return zipped({"manifest.txt": manifest, "p": f"scalar x float32 1\n{program}\noutput y"}, bomb)


def spread(name, *shape):
    lengths = ",".join(map(str, shape))
    return f"{name} float32[{lengths}] = broadcast x shape={lengths}\n"


def with_hole(start, length, end=b""):
    def write(path):
        path.write_bytes(start)
        os.truncate(path, len(start) + length)
        with path.open("ab") as file:
            file.write(end)

    return write


def long_directory():
    length = 33 * MIB
    return with_hole(
        b"PK\1\2", length - 4, struct.pack("<4s4xHHIIH", b"PK\5\6", 1, 1, length, 0, 0)
    )


def params(count, body):
    return struct.pack("<QQQ", 0x112, 0, count) + body + bytes(8)


def sparse_params(rows):
    shapes = struct.pack("<i2qi2q", 2, 0, 1, 2, rows, 1)
    return params(
        1, struct.pack("<Ii", 0xF993FAC9, 1) + shapes + struct.pack("<5iq", 1, 0, 0, 6, 1, 0)
    )


def safetensors(header):
    return struct.pack("<Q", len(header)) + header


def mxnet_layers(*layers):
    def write(path):
        folder = path.with_suffix("")
        folder.mkdir()
        write_graph(folder, *layers)
        path.write_bytes((folder / "net-symbol.json").read_bytes())

    return write


def onnx_file(nodes, edit=lambda _: None, **options):
    proto = model(nodes, {"x": np.ones((1, 1, 3, 3), "f4")}, **options)
    edit(proto.graph)
    return proto.SerializeToString()


def onnx_functions(depth, calls):
    """Each function calls the next so many times."""

    def body(level):
        op, domain = (f"F{level}", "own") if level < depth else ("Relu", "")
        names = ["x", *(f"v{at}" for at in range(calls - 1)), "y"]
        return [node(op, names[at], names[at + 1], domain=domain) for at in range(calls)]

    functions = [
        helper.make_function("own", f"F{level}", ["x"], ["y"], body(level + 1), [])
        for level in range(depth)
    ]
    return onnx_file(body(0), functions=functions)


def onnx_branches(depth):
    def nest(inner):
        for _ in range(depth):
            inner = inner.node.add(op_type="If").attribute.add(name="then_branch").g

    return onnx_file([], nest)


def onnx_sparse(length):
    values, at = numpy_helper.from_array(np.ones(1, "f4"), "w"), np.zeros(1, "i8")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(at), [length])
    return onnx_file([node("Relu", "w")], lambda top: top.sparse_initializer.append(sparse))


def onnx_tensor(shape):
    tensor = TensorProto(name="w", dims=shape, data_type=TensorProto.FLOAT, raw_data=bytes(4))
    return onnx_file([node("Relu", "w")], lambda top: top.initializer.append(tensor))


def in_both_languages():
    """By file name: the contents, or what writes them, and a pattern of the refusal."""
    pixels, unpacks = "pixels are more than the limit of 268435456", "would unpack to"
    side, work = 2**15, spread("a", 2**15, 2**15)
    return {
        "area.png": (png(2**14, 2**14 + 1), pixels),
        "side.png": (png(2**20 + 1, 1), "or of 1048576 on one side"),
        "area.jpg": (jpeg(65000, 65000), pixels),
        "scans.jpg": (jpeg_of_scans(257), "more scans than the limit of 256"),
        "area.gif": (gif(65000, 65000), "pixels.* limit"),
        "area.bmp": (bmp(20000, 20000), "pixels.* limit|width/height"),
        "rank.npy": (npy_header((1,) * 33) + b"\0", "at most 32 axes"),
        "claim.npy": (npy_header((2**40,)), "cut short"),
        "bomb.npz": (zipped({}, ("a.npy", npy_header((4097 * MIB,)), 4097)), unpacks),
        "bomb.ndb": (ndb("", bomb=("constants/w.npy", npy_header((257 * MIB,)), 257)), unpacks),
        "directory.ndb": (long_directory(), "its directory has .* the limit is 33554432"),
        "manifest.ndb": (zipped({}, ("manifest.txt", b"ndb 1", 64)), "the limit is 67108864"),
        "labels.ndb": (ndb("", MANIFEST + "label\n" * 2**22), "at most 4194304 lines"),
        "programs.ndb": (
            ndb("", MANIFEST + "program float32 p\n" * 2**12),
            "at most 4096 programs",
        ),
        "ports.ndb": (ndb("", MANIFEST + "output y\n" * 2**16), "at most 65536 outputs"),
        "lines.ndb": (ndb("output x\n" * 2**20), "at most 1048576 lines"),
        "repeats.ndb": (
            ndb("output x\n" * 2**10, MANIFEST + "program float32 p\n" * 2**10),
            "at most 1048576 lines",
        ),
        "words.ndb": (ndb("y float32[] = concat" + " x" * 2**20), "at most 1048576 items"),
        "rank.ndb": (ndb(spread("y", *[1] * 33)), "at most 32 axes"),
        "elements.ndb": (ndb(spread("y", 2**36 + 1)), "at most 68719476736 elements"),
        "work.ndb": (ndb(f"{work}y float32[{side},{side}] = matmul a a"), "steps of arithmetic"),
        "newer.ndb": (ndb("", "ndb 3\nanything"), "format version 3.*up to version 2"),
    }


def in_python():
    """As `in_both_languages`, for the formats that Java leaves to Python."""
    nodes = "more nodes than the limit of 262144"
    variable = {"op": "null", "name": "", "inputs": []}
    rank = json.dumps({"a": {"dtype": "U8", "shape": [1] * 33, "data_offsets": [0, 1]}})
    wide = ("broadcast_axis", "wide", ["data"], {"axis": "0", "size": str(2**40)})
    recurrent = {"state_size": "1", "num_layers": "1", "mode": "gru"}
    return {
        "count.params": (params(2**18 + 1, bytes(4) * (2**18 + 1)), "the limit is 262144"),
        "rank.params": (params(1, struct.pack("<I", 33) + bytes(200)), "33 axes"),
        "sparse.params": (sparse_params(2**30 + 1), "would unpack to"),
        "header.safetensors": (
            with_hole(struct.pack("<Q", 10**8 + 1) + b"{", 10**8),
            "the limit is 100000000",
        ),
        "values.safetensors": (safetensors(b'{"":[' + b"[]," * 2**22), "limit of 8388608"),
        "nested.safetensors": (safetensors(b'{"":' * 10**6), "nested too deeply"),
        "rank.safetensors": (safetensors(rank.encode()) + b"\0", "32 axes"),
        "long.json": (with_hole(b"{", 10**8), "the limit is 100000000"),
        "nodes.json": (json.dumps({"nodes": [variable] * (2**18 + 1)}).encode(), nodes),
        "nested.json": (b"[" * 10**6, "nested too deeply"),
        "pooling.json": (
            mxnet_layers(("_contrib_AdaptiveAvgPooling2D", "p", ["data"], {"output_size": 10**30})),
            nodes,
        ),
        "split.json": (
            mxnet_layers(wide, ("split", "s", ["wide"], {"axis": "0", "num_outputs": 2**40})),
            nodes,
        ),
        "layers.json": (
            mxnet_layers(
                ("Reshape", "a", ["data"], {"shape": "(1, 1, -1)"}),
                ("RNN", "r", ["a", "a"], recurrent | {"num_layers": 2**40}),
            ),
            nodes,
        ),
        "long.onnx": (with_hole(b"\x08\x0a", 2**31), "at most 2147483647 bytes"),
        "nodes.onnx": (onnx_file([]) + b"\x3a\x82\x80\x20" + b"\x0a\0" * (2**18 + 1), nodes),
        "doubling.onnx": (onnx_functions(40, calls=2), nodes),
        "calls.onnx": (onnx_functions(65, calls=1), "nested more than 64 deep"),
        "branches.onnx": (onnx_branches(40), "nested too deeply"),
        "sparse.onnx": (onnx_sparse(2**30 + 1), "would unpack to"),
        "claim.onnx": (onnx_tensor([2**40]), "bytes"),
        "rank.onnx": (onnx_tensor([1] * 33), "32 axes"),
        "window.onnx": (onnx_file([node("LRN", "x", size=2**30)]), nodes),
        "labels.txt": (b"a\n" * (2**22 + 1), "limit of 4194304 lines"),
    }
