"""The valid inputs that each fuzzer starts from."""

import io
import json
import tempfile
import zipfile

import numpy as np
from PIL import Image, PngImagePlugin

from ndbridge.infer import DataDesc, Predictor
from support import DTYPES, ROOT, pictures
from support.mxnet_checkpoints import FIXTURES
from support.random_scripts import random_function


def params():
    small = [FIXTURES / name / "model-0000.params" for name in ("release_0_8", "release_0_11")]
    return [path.read_bytes() for path in [*ROOT.glob("tests/arrays/io/fixtures/*.params"), *small]]


def _written(write, *arguments, **keywords):
    file = io.BytesIO()
    write(file, *arguments, **keywords)
    return file.getvalue()


def npy():
    arrays = [np.ones((2, 3), dtype) for dtype in [*DTYPES, "<f2", ">f2", ">f8", ">i2"]]
    arrays += [np.ones(()), np.ones((0, 5)), np.ones((2, 3, 2), "f4", order="F")]
    write = np.lib.format.write_array
    return [_written(write, x, (version, 0)) for x in arrays for version in (1, 2, 3)]


def npy_and_npz():
    arrays = {"a": np.ones((2, 3), "f4"), "b": np.arange(3)}
    return [*npy(), *(_written(write, **arrays) for write in (np.savez, np.savez_compressed))]


def _part(nodes, head):
    """The graph of just one output."""
    needed = {head[0]}
    for at in range(head[0], -1, -1):
        needed |= {source[0] for source in nodes[at]["inputs"] if at in needed}
    places = {old: new for new, old in enumerate(sorted(needed))}
    kept = [
        nodes[old] | {"inputs": [[places[at], *rest] for at, *rest in nodes[old]["inputs"]]}
        for old in places
    ]
    return {"nodes": kept, "heads": [[len(kept) - 1, *head[1:]]]}


def graphs():
    for path in FIXTURES.glob("*/model-symbol.json"):
        document, name = json.loads(path.read_text()), path.parent.name
        parts = [_part(document["nodes"], head) for head in document["heads"]]
        for part in parts if name == "operators" else [document]:
            yield json.dumps({"fixture": name} | part).encode()


def tiffs():
    return [data for _, data, _ in pictures.tiffs()]


def exif():
    for order in "<>":
        tags = Image.Exif()
        tags.endian = order
        tags.update({0x010F: "maker", 0x0112: 6, 0x011A: 72.0, 0x0128: 2})
        yield tags.tobytes().removeprefix(b"Exif\0\0")


def images():
    picture, xmp = Image.new("RGB", (2, 3)), '<x tiff:Orientation="3"/>'
    for tags in exif():
        yield tags
        yield _written(picture.save, "JPEG", exif=b"Exif\0\0" + tags, xmp=xmp.encode())
        yield _written(picture.save, "PNG", exif=tags)
        for packed in (False, True):
            texts = PngImagePlugin.PngInfo()
            texts.add_text("Raw profile type exif", f"\nexif\n{len(tags)}\n{tags.hex()}", packed)
            texts.add_itxt("XML:com.adobe.xmp", xmp, zip=packed)
            yield _written(picture.save, "PNG", pnginfo=texts)


STEPS = "filter=lanczos scale=1 mean=0,0,0 std=1,1,1 channels=BGR layout=CHW"
CROPPED, PADDED = (
    f"preprocess {geometry} {STEPS}"
    for geometry in ("size=8 crop=6,6 crop_rounding=even", "size=4 longest=9 canvas=6,6")
)


def _detector(form, widths, steps, mask):
    """With programs for one sample and for two, and perhaps a mask."""
    names = [f"y{at}" for at in range(len(widths))]
    manifest = ["ndb 1", "program float32 a", "program float32 b", steps, f"boxes {form}"]
    manifest += ["input x samples", *["input mask samples"] * mask, "label a", "label b", "label"]
    entries = [manifest + [f"output {name} samples" for name in names]]
    for count in (1, 2):
        lines = [f"input x float32[{count},3,6,6]", *[f"input mask bool[{count},2,2]"] * mask]
        for name, width in zip(names, widths, strict=True):
            lines += [
                f"constant {name}c{count} float32[{count},5,{width}]",
                f"output {name}c{count}",
            ]
        entries.append(lines)
    return "\f".join("\n".join(lines) for lines in entries)


WINOGRAD = """ndb 1
program float32 a
input x
output y\f
input x float32[1,32,7,6]
constant w float32[33,32,3,3]
y float32[1,33,7,6] = conv x w stride=1,1 dilation=1,1 before=1,1 after=1,1 groups=1
output y
"""


def programs():
    with zipfile.ZipFile(ROOT / "tests/robustness/damage/fixtures/version_1.ndb") as archive:
        manifest, program = map(archive.read, ["manifest.txt", "programs/float32-1.txt"])
    lines = [line for line in manifest.split(b"\n") if not line.startswith(b"program")]
    model = b"\n".join([*lines, b"program float32 a\f", program])
    # Smaller, so that it runs.
    for old, new in {b"64,64": b"6,6", b"32,32": b"3,3", b"size=72": b"size=7"}.items():
        model = model.replace(old, new)
    yield from (model, model.partition(b"\f")[2], WINOGRAD.encode())
    yield _detector("detr", [4, 4], PADDED, mask=True).encode()
    yield _detector("gluoncv", [1, 1, 4], CROPPED, mask=False).encode()
    yield _detector("multibox", [6], CROPPED, mask=False).encode()


def scripts():
    with zipfile.ZipFile(ROOT / "tests/robustness/damage/fixtures/version_2.ndb") as archive:
        yield from (archive.read(name) for name in archive.namelist() if "programs/" in name)
    yield from _scripts_of_random_programs()


def _scripts_of_random_programs():
    """Each alone, and as a model."""
    inputs = [DataDesc("x", (None, None)), DataDesc("y", (None, 3))]
    for seed in range(60):
        with tempfile.TemporaryDirectory() as folder:
            Predictor(random_function(seed), inputs=inputs).save(f"{folder}/saved.ndb")
            with zipfile.ZipFile(f"{folder}/saved.ndb") as archive:
                texts = [archive.read(name) for name in archive.namelist() if name.endswith(".txt")]
        yield from (texts[1], b"\f".join(texts))
