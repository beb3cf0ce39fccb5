"""A file gives the same pixels in Java as in Python, in every ordinary form."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

import ndbridge as nd
from ndbridge._io.images import read_pixels
from ndbridge.infer import DataDesc, Predictor, Preprocess
from support import ROOT, pictures
from support.pictures import PHOTO, chunk, encoded, seen
from support.tiff_files import tiff

ROCKET = (ROOT / "tests/support/data/rocket.jpg").read_bytes()
NOISE = np.random.default_rng(0).integers(0, 2**16, (19, 23, 4), dtype=np.uint16)
FOUR = (NOISE >> 8).astype(np.uint8)
CMYK = Image.frombytes("CMYK", (23, 19), FOUR.tobytes())
RGBA = Image.fromarray(FOUR)
XMP = '<rdf:Description tiff:Orientation="6"/>'


def exif(orientation, endian=">"):
    tags = Image.Exif()
    tags.endian = endian
    tags[0x010F], tags[0x0112] = "maker", orientation
    return tags.tobytes()


def png(samples, depth, *rest, **chunks):
    return pictures.png(samples >> (16 - depth), depth, *rest, **chunks)


def bmp_565():
    header = struct.pack("<IiiHHIIiiII", 40, 22, 19, 1, 16, 3, 0, 0, 0, 0, 0)
    header += struct.pack("<III", 0xF800, 0x7E0, 0x1F)
    return b"BM" + struct.pack("<III", 0, 0, 14 + len(header)) + header + NOISE[:, :22, 0].tobytes()


def without_segment(jpeg, marker):
    start = jpeg.index(bytes([0xFF, marker]))
    return jpeg[:start] + jpeg[start + 2 + int.from_bytes(jpeg[start + 2 : start + 4]) :]


def half_the_rows(height):
    """4:4:0. It has as many blocks in a unit as 4:2:2, so it only takes another header."""
    jpeg = bytearray(encoded(PHOTO.resize((64, 64)), "JPEG", subsampling="4:2:2"))
    frame = jpeg.index(b"\xff\xc0")
    jpeg[frame + 5 : frame + 7], jpeg[frame + 11] = height.to_bytes(2), 0x12
    return bytes(jpeg)


def jpegs():
    for sampling in ("4:4:4", "4:2:2", "4:2:0"):
        for progressive in (False, True):
            options = {"subsampling": sampling, "progressive": progressive}
            yield f"{sampling} {progressive}", encoded(PHOTO, "JPEG", **options)
        for size in [(1, 1), (3, 2), (5, 17)]:
            yield f"{sampling} {size}", encoded(PHOTO.resize(size), "JPEG", subsampling=sampling)
    for height in (64, 54, 51):
        yield f"4:4:0 {height}", half_the_rows(height)
    plain, inks = encoded(PHOTO, "JPEG"), encoded(CMYK, "JPEG")
    transform = inks.index(b"Adobe") + 11
    lab = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    yield from {
        "with a profile": ROCKET,
        "with a wrong profile": encoded(PHOTO, "JPEG", icc_profile=lab),
        "with a damaged profile": encoded(PHOTO, "JPEG", icc_profile=b"nonsense"),
        "saturated": encoded(RGBA.convert("RGB"), "JPEG", quality=100, subsampling=0),
        "grey": encoded(PHOTO.convert("L"), "JPEG"),
        "untransformed": encoded(PHOTO, "JPEG", keep_rgb=True),
        "named RGB": without_segment(encoded(PHOTO, "JPEG", keep_rgb=True), 0xEE),
        "unmarked": without_segment(encoded(PHOTO, "JPEG", subsampling=0), 0xE0),
        "CMYK": inks,
        "CMYK progressive": encoded(CMYK, "JPEG", progressive=True),
        "CMYK unmarked": without_segment(inks, 0xEE),
        "YCCK": inks[:transform] + b"\2" + inks[transform + 1 :],
        "with restarts": encoded(PHOTO, "JPEG", restart_marker_blocks=2, comment=b"\xff\xd9"),
        "with a trailer": plain + b"a video, as phones append",
        "of two pictures": encoded(PHOTO, "MPO", save_all=True, append_images=[PHOTO.rotate(9)]),
        "turned by XMP": encoded(PHOTO, "JPEG", xmp=XMP.encode()),
        "where EXIF outranks XMP": encoded(PHOTO, "JPEG", xmp=XMP.encode(), exif=exif(1)),
        "with damaged EXIF": encoded(PHOTO, "JPEG", exif=b"Exif\0\0MM"),
    }.items()


def pngs():
    palette = chunk(b"PLTE", FOUR.tobytes()[: 3 * 256])
    for depth in (1, 2, 4, 8, 16):
        yield f"grey {depth}", png(NOISE[:, :, 0], depth, 0)
        yield f"grey {depth} keyed", png(NOISE[:, :, 0], depth, 0, chunk(b"tRNS", b"\0\1"))
    for depth in (1, 2, 4, 8):
        colours = chunk(b"PLTE", FOUR.tobytes()[: 3 << depth])
        yield f"palette {depth}", png(NOISE[:, :, 0], depth, 3, colours)
    for depth in (8, 16):
        for colour_type, channels in [(4, 2), (2, 3), (6, 4)]:
            yield f"{channels} of {depth}", png(NOISE[:, :, :channels], depth, colour_type)
        yield f"RGB {depth} keyed", png(NOISE[:, :, :3], depth, 2, chunk(b"tRNS", bytes(6)))
    yield "palette with alpha", png(NOISE[:, :, 0], 8, 3, palette + chunk(b"tRNS", bytes(99)))
    yield "with gamma", png(NOISE[:, :, :3], 8, 2, chunk(b"gAMA", (100000).to_bytes(4)))
    yield "EXIF last", png(NOISE[:, :, :3], 8, 2, after=chunk(b"eXIf", exif(8)[6:]))
    for packed in (False, True):
        xmp, raw = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
        xmp.add_itxt("XML:com.adobe.xmp", XMP, zip=packed)
        raw.add_text("Raw profile type exif", f"\nexif\n 99\n{exif(5).hex()}\n", zip=packed)
        yield f"XMP {packed}", encoded(PHOTO, "PNG", pnginfo=xmp)
        yield f"EXIF as text {packed}", encoded(PHOTO, "PNG", pnginfo=raw)


def forms():
    yield from ((f"JPEG {name}", data) for name, data in jpegs())
    yield from ((f"PNG {name}", data) for name, data in pngs())
    for orientation in range(1, 9):
        for kind in ("JPEG", "PNG", "TIFF"):
            tags = exif(orientation, "<>"[orientation % 2])
            yield f"{kind} turned {orientation}", encoded(PHOTO, kind, exif=tags)
    for mode in ("1", "L", "P", "RGB"):
        for kind in ("BMP", "GIF", "TIFF"):
            yield f"{kind} {mode}", encoded(PHOTO.convert(mode), kind)
    for image in (RGBA, CMYK, RGBA.convert("LA"), Image.fromarray(NOISE[:, :, 0])):
        yield f"TIFF {image.mode}", encoded(image, "TIFF", compression="tiff_lzw")
    yield "TIFF holding a JPEG", encoded(PHOTO.convert("YCbCr"), "TIFF", compression="jpeg")
    yield "BMP RGBA", encoded(RGBA, "BMP")
    yield "BMP 565", bmp_565()
    yield "GIF animated", encoded(PHOTO, "GIF", save_all=True, append_images=[PHOTO.rotate(9)])
    for name, options in {"opaque": {}, "transparent": {"transparency": 5}}.items():
        gif = encoded(PHOTO.convert("P"), "GIF", optimize=False, **options)
        place = struct.pack("<cHHHH", b",", 0, 0, *PHOTO.size)
        gif = gif.replace(place, struct.pack("<cHHHH", b",", 3, 2, *PHOTO.size), 1)
        yield f"GIF {name} on a larger screen", gif[:6] + struct.pack("<HH", 90, 60) + gif[10:]


@pytest.fixture
def decode(evaluate, jdk, tmp_path):
    """Java's pixels or message for each file. Every one is named .jpg."""

    def run(files, read="read"):
        for number, data in enumerate(files.values()):
            (tmp_path / f"{number}.jpg").write_bytes(data)
        expressions = [f'Images.{read}(Path.of("{number}.jpg"))' for number in range(len(files))]
        return dict(zip(files, evaluate(expressions, [{}], jdk=jdk)[0].values(), strict=True))

    return run


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_same_pixels(decode):
    files = dict(forms())
    different = {
        name: found if isinstance(found, str) else found.shape
        for name, found in decode(files).items()
        if not np.array_equal(found, read_pixels(files[name]))
    }
    assert different == {}


def test_a_file_gives_the_picture_that_it_shows(decode):
    known = pictures.in_both_languages()
    files = {name: data for name, (data, _) in known.items()}
    flat, kept = decode(files), decode(files, "readWithAlpha")
    wrong = {
        name: flat[name] if isinstance(flat[name], str) else flat[name].shape
        for name, (_, shown) in known.items()
        if not np.array_equal(flat[name], seen(shown))
        or not np.array_equal(kept[name], shown[:, :, : kept[name].shape[2]])
    }
    assert wrong == {}


def test_what_cannot_be_read_is_named_with_a_remedy(decode):
    foreign = {kind: start + bytes(64) for kind, start in pictures.FOREIGN.items()}
    foreign |= {kind: encoded(PHOTO, kind) for kind in ("WebP", "AVIF", "QOI", "ICO")}
    foreign |= {"JPEG 2000": encoded(PHOTO, "JPEG2000"), "Netpbm": encoded(PHOTO, "PPM")}
    tiffs = dict(pictures.refused_tiffs())
    tiffs["its Zstandard data cannot be unpacked"] = tiff(FOUR[:, :, 0], 1, fields={259: 50000})
    tiffs["its CCITT group 3 data cannot be unpacked"] = tiff(
        FOUR[:, :, 0] // 128, 0, 1, compression="group3", fields={257: 30, 278: 30}
    )
    messages = decode(foreign | tiffs)
    for kind in foreign:
        assert f"Its format is {kind}; convert it to an 8-bit PNG or JPEG" in messages[kind]
    for cause in tiffs:
        assert f".jpg' cannot be decoded: {cause}" in messages[cause]
        assert "Its format is TIFF; if other programs open it, convert it" in messages[cause]


def test_a_model_follows_its_alpha_setting(evaluate, tmp_path):
    (tmp_path / "ink.png").write_bytes(encoded(RGBA))
    forms = ["ink", "Files.readAllBytes(ink)", "javax.imageio.ImageIO.read(ink.toFile())", "bytes"]
    forms += ["deep", "Images.readWithAlpha(ink)"]
    cases = {}
    for alpha in ("white", "drop"):
        steps = Preprocess(size=(19, 23), scale=1, layout="HWC", alpha=alpha)
        inputs = [DataDesc("x", (None, 19, 23, 3))]
        same = Predictor(lambda x: nd.reshape(x, (x.shape[0], -1)), inputs=inputs, preprocess=steps)
        same.save(tmp_path / f"{alpha}.ndb")
        flat = seen(FOUR, alpha).reshape(1, -1)
        best = np.argsort(255 - flat[0], stable=True)[:99]
        load, indices = f'load("{alpha}.ndb")', "table(Classifier.{}.{}).transpose().at(0)".format
        for form in forms:
            cases[f"Predictor.{load}.predictImage({form}).get(0)"] = flat
            cases[indices(load, f"classifyImage({form}, 99)")] = best
            cases[indices(load, f"classifyImageBatch(List.of({form}), 99).get(0)")] = best
    arrays = {"bytes": FOUR, "deep": NOISE}
    [java] = evaluate(list(cases), [arrays], setup='Path ink = Path.of("ink.png");')
    assert [each for each in cases if not np.array_equal(java[each], cases[each])] == []


def test_bad_files_are_refused_by_name(decode):
    whole = encoded(PHOTO, "PNG")
    huge = chunk(b"IHDR", struct.pack(">IIBBBBB", 50000, 50000, 8, 2, 0, 0, 0))
    palette = chunk(b"PLTE", b"redtan").replace(b"red", b"sky")
    causes = {
        png(NOISE[:, :, 0], 1, 3, palette): "cannot be decoded: its PLTE chunk has a bad checksum",
        b"": "is not an image in a known format",
        b"<html></html>": "is not an image in a known format",
        ROCKET[: len(ROCKET) // 2]: "cannot be decoded: the file is cut short",
        ROCKET[:30]: "cannot be decoded: the file is cut short",
        whole[: len(whole) // 2]: "cannot be decoded",
        whole[:8] + huge + whole[33:]: "cannot be decoded: 50000 by 50000 pixels are more than",
        encoded(PHOTO.convert("F"), "TIFF"): "cannot be decoded: signed, 32-bit and floating",
    }
    messages = decode(dict(enumerate(causes)))
    for number, cause in enumerate(causes.values()):
        assert f"IOException: '{number}.jpg' {cause}" in messages[number]
