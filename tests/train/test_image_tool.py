import numpy as np
import pytest
from PIL import ExifTags, Image

import ndbridge as nd
from ndbridge.infer import Classifier, Preprocess
from ndbridge.train import ImageTool
from support import FLOATS, ROOT, assert_same_bits

CAT = ROOT / "examples/cat.png"
# Each pixel holds its own row and column.
GRID = np.stack([*np.mgrid[:20, :32], np.full((20, 32), 100)], -1).astype("uint8")


def tool(copies=1, seed=0, image=GRID):
    return ImageTool(seed).load([image] * copies)


def pixels(given):
    return [np.asarray(image) for image in given.get()]


def assert_images(given, expected):
    assert [each.tolist() for each in pixels(given)] == [each.tolist() for each in expected]


def test_five_crops():
    corners = [GRID[:6, :10], GRID[:6, -10:], GRID[-6:, :10], GRID[-6:, -10:]]
    assert_images(tool().crop5((6, 10), 5), [*corners, GRID[7:13, 11:21]])


def test_three_crops_follow_the_longer_side():
    squares = [GRID[:, :20], GRID[:, 6:26], GRID[:, 12:]]
    assert_images(tool().crop3(20, 3), squares)
    assert_images(tool(image=GRID.swapaxes(0, 1)).crop3(20, 3), [x.swapaxes(0, 1) for x in squares])
    assert_images(tool().crop3((10, 32), 3), [GRID[:10], GRID[5:15], GRID[10:]])
    halved = [np.asarray(Image.fromarray(x).resize((10, 10), Image.BILINEAR)) for x in squares]
    assert_images(tool().crop3(10, 3), halved)


def test_flips_and_rotations():
    assert_images(tool().flip(2), [GRID, GRID[:, ::-1]])
    assert_images(tool().flip_down(2), [GRID, GRID[::-1]])
    square = GRID[:, :20]
    assert_images(tool(image=square).rotate_by_list([0, 90], 2), [square, np.rot90(square)])


def test_a_rotation_by_range_takes_angles_from_all_of_it():
    ramp = np.tile(np.arange(41, dtype="uint8") * 6, (41, 1))
    images = np.array(pixels(tool(100, image=ramp).rotate_by_range((-10, 30))), float)[..., 0]
    slopes = images[:, 5, 20] - images[:, 35, 20], images[:, 20, 35] - images[:, 20, 5]
    angles = np.degrees(np.arctan2(*slopes))
    assert -11 < angles.min() < -7
    assert 27 < angles.max() < 31


def test_resizing_keeps_the_aspect_ratio():
    assert [x.shape[:2] for x in pixels(tool().resize_by_list([10, 45], 2))] == [(10, 16), (45, 72)]
    assert {x.shape[:2] for x in pixels(tool(40).resize_by_range((5, 8)))} == {
        (5, 8),
        (6, 9),
        (7, 11),
    }


def test_each_image_has_cases_of_its_own():
    corners = [tuple(x[0, 0, :2]) for x in pixels(tool(100).crop5(4, 2))]
    pairs = set(zip(corners[::2], corners[1::2], strict=True))
    assert len(pairs) == 10
    assert 30 < sum(x[0, 0, 1] == 0 for x in pixels(tool(100).flip())) < 70


def test_a_random_crop_reaches_every_place():
    crops = pixels(tool(100).random_crop((18, 31)))
    assert {tuple(x[0, 0, :2]) for x in crops} == set(np.ndindex(3, 2))
    for crop in crops:
        top, left = crop[0, 0, :2]
        assert crop.tolist() == GRID[top : top + 18, left : left + 31].tolist()


def test_a_random_resized_crop_keeps_to_its_area_and_ratio():
    crops = pixels(tool(200).random_crop_resize((50, 60), area=(0.2, 0.3), ratio=(1, 2)))
    assert {x.shape for x in crops} == {(50, 60, 3)}
    height, width = np.array([np.ptp(x, (0, 1))[:2] + 1 for x in crops], float).T
    areas, ratios = height * width / (20 * 32), width / height
    assert 0.18 < areas.min() < 0.21 < 0.29 < areas.max() < 0.33
    assert 0.9 < ratios.min() < 1.1 < 1.9 < ratios.max() < 2.2
    # Nothing of that area and ratio fits, so it takes the largest that does.
    assert_images(tool().random_crop_resize(20, area=(1, 1), ratio=(1, 1)), [GRID[:, 6:26]])


def test_a_colour_cast_shifts_each_channel_and_clips():
    image = np.tile(np.uint8([0, 100, 255])[:, None, None], (1, 2, 3))
    casts = np.array(pixels(tool(100, image=image).color_cast(3)), int)
    shifts = casts[:, 1:2, :1] - 100
    assert casts.tolist() == np.clip(image + shifts, 0, 255).tolist()
    assert set(shifts.ravel()) == set(range(-3, 4))
    assert (shifts[..., 0] != shifts[..., 1]).any()


def test_enhancement_stays_within_its_scale():
    assert_images(tool().enhance(0), [GRID])
    # On flat grey, only brightness shows.
    levels = np.array(pixels(tool(100, image=GRID[..., 2]).enhance(0.2)))
    assert 79 <= levels.min() < 84 < 116 < levels.max() <= 120
    assert len({x.tobytes() for x in pixels(tool(10).enhance())}) == 10


@pytest.mark.parametrize("grey", [False, True])
def test_a_seed_fixes_a_whole_chain(grey):
    def chain(seed):
        images = ImageTool(seed).load(CAT, grey=grey).resize_by_range((40, 50)).flip(2)
        images.rotate_by_range((-5, 5)).random_crop_resize(24).color_cast().enhance().crop5(16, 3)
        return images.to_array()

    assert chain(1).shape == (6, 1 if grey else 3, 16, 16)
    assert chain(1).tolist() == chain(1).tolist() != chain(2).tolist()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("colours", [{"mean": (0.4, 0.5, 0.6), "std": 0.3}, {}])
def test_the_centre_crop_is_what_a_classifier_is_served(dtype, colours, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    with Image.open(CAT) as cat:
        cat.convert("RGB").save(path := tmp_path / "turned.jpg", exif=exif)
    steps = Preprocess(size=37, crop=30, channels="RGB" if colours else "grey", **colours)
    inputs = [nd.DataDesc("x", (None, *steps.sample_shape()), dtype)]
    served = Classifier(lambda x: x[:, 0, 0], inputs=inputs, preprocess=steps).prepare_image(path)
    crops = ImageTool().load(path, grey=not colours).resize_by_list([37]).crop5(30, 5)
    assert_same_bits(crops.to_array(dtype, **colours)[4], served)


def test_load_takes_a_batch_and_leaves_it_alone():
    batch = np.stack([GRID, GRID[::-1]])
    images = ImageTool().load(batch)
    batch *= 0
    assert_images(images, [GRID, GRID[::-1]])


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda t: t.crop5((21, 4)), ValueError, r"\(21, 4\) does not fit an image of \(20, 32\)"),
        (lambda t: t.random_crop(0), ValueError, "side must be at least 1"),
        (lambda t: t.crop3((1, 2, 3)), ValueError, "one side or"),
        (lambda t: t.flip(True), TypeError, "num_case must be an integer"),
        (lambda t: t.flip(3), ValueError, "there are 2 cases"),
        (lambda t: t.resize_by_list([]), ValueError, "there are 0 cases"),
        (lambda t: t.resize_by_list([10**6]), ValueError, "too many pixels"),
        (lambda t: t.crop3(10**6), ValueError, "too many pixels"),
        (lambda t: t.resize_by_range((8, 8)), ValueError, "end must be at least 9"),
        (lambda t: t.rotate_by_range((5, -5)), ValueError, "in that order"),
        (lambda t: t.rotate_by_list([*range(99), np.nan]), ValueError, "finite"),
        (lambda t: t.rotate_by_range(30), ValueError, "a list or tuple"),
        (lambda t: t.to_array(std=(1, 0, 1)), ValueError, "std must not be 0"),
        (lambda _: ImageTool().to_array(), ValueError, "call load"),
        (lambda t: t.random_crop_resize(4, area=(0, 1)), ValueError, "area must be"),
        (lambda t: t.enhance(1.5), ValueError, "at most 1"),
        (lambda t: t.color_cast(-1), ValueError, "at least 0"),
        (lambda t: t.to_array("uint8"), TypeError, "float32 or float64"),
        (lambda t: t.load(b"words"), ValueError, "not an image"),
        (lambda t: t.load(GRID[:0]), ValueError, "not empty"),
        (lambda t: t.load(None), TypeError, "an image is a path"),
        (lambda _: ImageTool().load([GRID, GRID[1:]]).to_array(), ValueError, "of one size"),
    ],
)
def test_a_refusal_leaves_the_images(action, error, message):
    images = tool()
    with pytest.raises(error, match=message):
        action(images)
    assert_images(images, [GRID])
