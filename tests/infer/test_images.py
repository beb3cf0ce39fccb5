"""Every ordinary form of an image gives the pixels that it shows."""

import io
import re

import numpy as np
import pytest
from PIL import Image, ImageOps

import ndbridge as nd
from ndbridge._io.images import read_pixels
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor, Preprocess
from ndbridge.train import ImageTool
from support import ROOT, assert_same, pictures
from support.pictures import encoded, rgba, seen

RGB = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
GREY = RGB[:, :, 0]
AS_GREY = np.stack([GREY] * 3, axis=2)
RGBA = pictures.BYTES[:6, :9, :4]
ROCKET = ROOT / "tests/support/data/rocket.jpg"
KNOWN = pictures.in_both_languages()


def reader(height=6, width=9):
    """Leaves pixels of this size as they are."""
    preprocess = Preprocess(size=(height, width), scale=1, layout="HWC")
    inputs = [DataDesc("x", (1, height, width, 3))]
    return Classifier(lambda x: x[:, 0, 0], inputs=inputs, preprocess=preprocess).prepare_image


@pytest.fixture
def check(tmp_path):
    """That a file gives these pixels by path, as bytes and through Pillow. It is always .jpg."""

    def run(data, expected):
        path, read = tmp_path / "image.jpg", reader(*expected.shape[:2])
        path.write_bytes(data)
        with Image.open(path) as image:
            for form in (path, str(path), data, bytearray(data), memoryview(data), image, image):
                assert_same(read(form), expected.astype("f4"))

    return run


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "PPM", "WEBP", "GIF"])
def test_formats(kind, check):
    check(encoded(RGB, kind, lossless=True), RGB)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_orientation(kind, orientation, check):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(RGB, kind, exif=exif)
    check(data, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))


def test_a_tiff_is_turned_once(check):
    check(encoded(RGB, "TIFF", tiffinfo={0x0112: 6}), np.rot90(RGB, -1))


def test_unreadable_exif_is_ignored(check):
    check(encoded(RGB, exif=b"Exif\0\0not what a camera writes"), RGB)


@pytest.mark.parametrize("name", KNOWN)
def test_a_file_gives_the_picture_that_it_shows(name):
    data, shown = KNOWN[name]
    for alpha in ("white", "drop"):
        assert_same(read_pixels(data, alpha), seen(shown, alpha))


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")  # as Pillow calls a big-endian BigTIFF
@pytest.mark.parametrize("loaded", [False, True])
def test_a_file_that_pillow_opened_gives_the_same_or_is_refused(loaded):
    """Once it is loaded, its samples may have been rounded, so it may be off by a level or two."""
    wrong, compared = [], 0
    for name, (data, shown) in KNOWN.items():
        # libtiff repeats an old JPEG's chroma, where libjpeg interpolates it.
        if loaded and (not name.startswith("TIFF") or name == "TIFF old JPEG"):
            continue
        try:
            image = Image.open(io.BytesIO(data))
            assert not loaded or image.load()
        except (OSError, ValueError):
            continue
        try:
            error = np.abs(np.asarray(read_pixels(image)) - seen(shown).astype(int)).max()
        except ValueError as refusal:
            wrong += [name] * (not loaded or "give the file's path" not in str(refusal))
        else:
            compared += 1
            wrong += [name] * bool(error > 2 * loaded)
    assert wrong == []
    assert compared > 50


def test_lab_agrees_with_little_cms():
    lab = pictures.PHOTO.convert("LAB")
    for form in (lab, encoded(lab, "TIFF")):
        assert np.abs(np.asarray(read_pixels(form), int) - np.asarray(pictures.PHOTO)).max() <= 3


def test_every_level_under_every_alpha_is_laid_over_white_as_pillow_lays_it():
    picture = rgba(*np.mgrid[:256, :256])
    white = Image.new("RGBA", (256, 256), "white")
    expected = np.asarray(Image.alpha_composite(white, Image.fromarray(picture)))[:, :, :3]
    assert_same(read_pixels(picture), expected)
    assert_same(nd.asarray(seen(picture)), expected)

    levels = np.minimum(picture, picture[:, :, 3:])
    premultiplied = Image.frombytes("RGBa", (256, 256), levels.tobytes())
    assert_same(read_pixels(premultiplied), levels[:, :, :3] + (255 - levels[:, :, 3:]))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP", "TGA", "JPEG2000", "QOI"])
def test_transparency_in_any_format(kind, check):
    check(encoded(RGBA, kind, lossless=True), seen(RGBA))


def test_a_fourth_byte_that_is_always_zero_is_not_alpha_in_a_tga(check):
    check(encoded(rgba(RGB, 0), "TGA"), RGB)


def modes():
    def made(mode, samples, palette=None, **info):
        image = Image.frombytes(mode, (9, 6), np.ascontiguousarray(samples).tobytes())
        image.info |= info
        if palette is not None:
            image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
        return image

    alpha, key, deep = RGBA[:, :, 3], int(GREY[0, 0]), GREY.astype("<u2") * 256 + 7
    table, dim = pictures.BYTES[:, :, :4].reshape(-1, 4)[:256], np.minimum(GREY, alpha)
    return {
        "LA": (made("LA", np.dstack([GREY, alpha])), rgba(GREY, alpha)),
        "La": (
            made("La", np.dstack([dim, alpha])),
            rgba(pictures.straight(dim[:, :, None], alpha), alpha),
        ),
        "L keyed": (made("L", GREY, transparency=key), rgba(GREY, 255 * (key != GREY))),
        "I;16 keyed": (
            made("I;16", deep, transparency=key * 256 + 7),
            rgba(GREY, 255 * (key != GREY)),
        ),
        "I;16B": (made("I;16B", deep.astype(">u2")), rgba(GREY)),
        "P": (made("P", GREY, table[:, :3]), rgba(table[GREY, :3])),
        "P with alpha": (made("P", GREY, table), table[GREY]),
        "PA": (made("PA", np.dstack([GREY, alpha]), table[:, :3]), rgba(table[GREY, :3], alpha)),
        "RGB keyed": (
            made("RGB", RGB, transparency=tuple(RGB[0, 0].tolist())),
            rgba(RGB, 255 * (RGB[0, 0] != RGB).any(2)),
        ),
        "RGBA": (made("RGBA", RGBA), RGBA),
        "RGBX": (made("RGBX", RGBA), rgba(RGBA[:, :, :3])),
        "CMYK": (made("CMYK", RGBA), rgba(pictures.from_inks(RGBA))),
        "YCbCr": (made("YCbCr", RGB), rgba(pictures.from_ycbcr(RGB))),
        "LAB": (made("LAB", RGB), rgba(pictures.from_lab(RGB.astype(int), 8))),
        "HSV": (made("HSV", np.dstack([GREY, 0 * GREY, GREY])), rgba(GREY)),
    }


@pytest.mark.parametrize("mode", modes())
@pytest.mark.parametrize("alpha", ["white", "drop"])
def test_every_mode_of_pillow(mode, alpha):
    image, shown = modes()[mode]
    assert_same(read_pixels(image, alpha), seen(shown, alpha))


@pytest.mark.parametrize("setting", [{}, {"alpha": "white"}, {"alpha": "drop"}], ids=str)
def test_the_alpha_setting_reaches_every_call_and_is_saved(setting, tmp_path):
    data, flat = encoded(RGBA), seen(RGBA, **setting)
    steps = Preprocess(size=(6, 9), scale=1, layout="HWC", **setting)
    options = {"inputs": [DataDesc("x", (None, 6, 9, 3))], "preprocess": steps}
    Predictor(lambda x: nd.mean(x, axis=(1, 2)) / 99, **options).save(path := tmp_path / "m.ndb")
    classifier, predictor = Classifier(path), Predictor(path)
    assert classifier.preprocess == steps
    assert_same(classifier.prepare_image(data), flat.astype("f4"))
    assert classifier.classify_image_batch([data]) == [classifier.classify_image(flat)]
    assert_same(predictor.predict_image(data)[0], np.asarray(predictor.predict_image(flat)[0]))
    assert np.array_equal(ImageTool().load(data, **setting).get()[0], flat)

    def boxes(x):
        score = nd.mean(x, axis=(1, 2, 3)).reshape(-1, 1, 1) / 255
        return nd.concat([score * 0, score, score * 0, score * 0, score, score], axis=2)

    detector = ObjectDetector(boxes, boxes="multibox", **options)
    assert detector.detect_objects_batch([data], 0) == [detector.detect_objects(flat, 0)] != [[]]


def test_a_saved_model_can_be_told_to_drop_alpha(tmp_path):
    older, newer = (
        ROOT / "tests/robustness/damage/fixtures/version_1.ndb",
        tmp_path / "dropping.ndb",
    )
    Classifier(older, preprocess="alpha=drop").save(newer)
    for path, alpha in [(older, "white"), (newer, "drop")]:
        model = Classifier(path)
        assert model.preprocess.alpha == alpha
        assert model.classify_image(RGBA) == model.classify_image(seen(RGBA, alpha))
    with pytest.raises(ValueError, match="alpha must be white or drop, got 'black'"):
        Classifier(older, preprocess="alpha=black")


def test_grey_and_one_bit(check):
    check(encoded(GREY), AS_GREY)
    check(encoded(GREY > 99), (AS_GREY > 99) * 255)


@pytest.mark.parametrize(
    ("kind", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("PPM", "<u2")]
)
def test_deep_grey_is_scaled(kind, dtype, check):
    check(encoded((GREY.astype("u2") * 257).astype(dtype), kind), AS_GREY)


def test_deep_colour_is_scaled(check):
    check(pictures.png(RGB.astype("u2") * 257, 16, 2), RGB)


def test_pillow_s_limit_on_pixels_does_not_count_a_tiff_s_bytes(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 77 * 51)
    data, shown = KNOWN["TIFF predictor 16"]
    assert_same(read_pixels(data), seen(shown))


def test_cmyk(check):
    inks = Image.frombytes("CMYK", (9, 6), np.dstack([255 - RGB, 0 * GREY]).tobytes())
    check(encoded(inks, "TIFF"), RGB)
    lossy = reader()(encoded(inks, "JPEG", quality=100, subsampling=0))
    assert np.abs(np.asarray(lossy) - RGB).max() <= 2


def test_progressive_jpeg(check):
    check(
        encoded(RGB, "JPEG", progressive=True),
        np.asarray(Image.open(io.BytesIO(encoded(RGB, "JPEG")))),
    )


def test_a_colour_profile_is_ignored(check):
    with Image.open(ROCKET) as image:
        assert image.info["icc_profile"]
        check(ROCKET.read_bytes(), np.asarray(image))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (RGB, RGB),
        (nd.asarray(RGB), RGB),
        (np.asfortranarray(RGB)[::-1, :, ::-1], RGB[::-1, :, ::-1]),
        (RGBA, seen(RGBA)),
        (RGBA.astype("u2") * 257, seen(RGBA)),
        (RGBA[:, :, 2:], seen(rgba(RGBA[:, :, 2], RGBA[:, :, 3]))),
        (GREY, AS_GREY),
        (GREY[:, :, None], AS_GREY),
        (RGB.astype("u2") * 257, RGB),
    ],
)
def test_arrays(array, expected):
    assert_same(reader()(array), expected.astype("f4"))


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (b"", ValueError, "not an image"),
        (b"<html>404</html>", ValueError, "not an image"),
        (ROCKET.read_bytes()[:50_000], ValueError, "truncated"),
        (encoded(RGB)[:100], ValueError, "cannot be decoded"),
        (encoded(RGB, "EPS"), ValueError, "Its format is PostScript"),
        (encoded(GREY.astype("f4"), "TIFF"), ValueError, "no fixed range"),
        (RGB / 255, ValueError, "must be uint8 or uint16"),
        (RGB.transpose(2, 0, 1), ValueError, r"shape \(3, 6, 9\)"),
        (RGB[:0], ValueError, "not empty"),
        (ROOT / "missing.png", FileNotFoundError, "missing.png"),
        (None, TypeError, "not NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(image, error, message):
    with pytest.raises(error, match=message):
        reader()(image)


@pytest.mark.parametrize("kind", pictures.FOREIGN)
def test_a_format_that_cannot_be_read_is_named_with_a_remedy(kind):
    with pytest.raises(ValueError, match=f"Its format is {kind}; .*convert it to an 8-bit PNG"):
        read_pixels(pictures.FOREIGN[kind] + bytes(64))


@pytest.mark.parametrize("cause", dict(pictures.refused_tiffs()))
def test_a_tiff_that_cannot_be_read_gives_the_cause(cause):
    with pytest.raises(ValueError, match=f"decoded: {cause}.*Its format is TIFF; .*convert it"):
        read_pixels(dict(pictures.refused_tiffs())[cause])


@pytest.mark.parametrize("collection", [list, iter])
@pytest.mark.parametrize("call", ["classify", "detect", "load"])
def test_a_bad_image_in_a_batch_is_named(call, collection, tmp_path):
    options = {"inputs": [DataDesc("x", (None, 3, 2, 6))], "preprocess": {"scale": 1}}
    run = {
        "classify": Classifier(lambda x: x[:, 0, 0], **options).classify_image_batch,
        "detect": ObjectDetector(
            lambda x: x[:, 0], boxes="multibox", **options
        ).detect_objects_batch,
        "load": ImageTool().load,
    }[call]
    (damaged := tmp_path / "damaged.png").write_bytes(encoded(RGB)[:60])
    for bad, error, message in [
        (damaged, ValueError, f"{str(damaged)!r} cannot be decoded"),
        (tmp_path / "absent.png", FileNotFoundError, f"No such file or directory: '{tmp_path}/abs"),
        (b"words", ValueError, "the data is not an image"),
        (RGB / 255, ValueError, "an image array must be"),
        (Image.new("F", (2, 2)), ValueError, "signed, 32-bit"),
        (None, TypeError, "an image is a path"),
    ]:
        with pytest.raises(error, match=re.escape(f"images[9]: {message}")):
            run(collection([*[encoded(RGB)] * 9, bad, encoded(RGB)]))


def test_a_bad_argument_is_not_blamed_on_an_image():
    steps = Preprocess(size=6, longest=99)
    options = {"inputs": [DataDesc("x", (None, 3, None, None))], "preprocess": steps}
    classify = Classifier(lambda x: x[:, :, 0, 0], **options).classify_image_batch
    detect = ObjectDetector(lambda x: x[:, 0, :, :6], boxes="multibox", **options)
    for run, arguments, error, message in [
        (classify, {"top_k": 0}, ValueError, "top_k must be at least 1, got 0"),
        (classify, {"top_k": 1.5}, TypeError, "'float' object"),
        (classify, {"dtype": "int32"}, TypeError, "a model runs in"),
        (detect.detect_objects_batch, {"threshold": 50}, ValueError, "threshold must be"),
        (detect.detect_objects_batch, {"threshold": np.nan}, ValueError, "threshold must be"),
        (detect.detect_objects_batch, {"dtype": "int32"}, TypeError, "a model runs in"),
    ]:
        with pytest.raises(error, match=f"^{message}"):
            run([RGB, RGB], **arguments)


def test_a_picture_of_a_shape_that_the_file_lacks_is_named(tmp_path):
    inputs, steps = [DataDesc("x", (None, 3, None, None))], Preprocess(size=6, longest=99)
    means = Predictor(lambda x: nd.mean(x, axis=(2, 3)), inputs=inputs, preprocess=steps)
    means.save(tmp_path / "means.ndb", shapes=[(None, 3, 6, 9), (None, 3, 9, 6)])
    (square := tmp_path / "square.png").write_bytes(encoded(RGB[:, :6]))
    with pytest.raises(ValueError, match=re.escape(f"images[1]: {str(square)!r}: ")):
        Classifier(tmp_path / "means.ndb").classify_image_batch([RGB, square])
