import cv2
import numpy as np
import pytest
from scipy import ndimage

from benchmarks.stages_plain import plain_enhancement
from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.enhancement import VIEWS, enhance
from medtl_gui.imaging.enhancement_morphology import closing


def capsule_like(size=256):
    """Pink shaded tissue with a dark spot, folds and a glint, in a round field of view."""
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    shade = 0.75 + 0.12 * np.sin(9 * x + 4 * y) + 0.05 * np.sin(70 * x * y)
    shade -= 0.3 * np.exp(-((x - 0.35) ** 2 + (y - 0.6) ** 2) / 0.002)
    picture = shade[..., None] * [240, 160, 120]
    picture[np.hypot(x - 0.7, y - 0.3) < 0.012] = 255
    picture[np.hypot(x - 0.5, y - 0.5) > 0.52] = 0
    return np.rint(picture).astype(np.uint8)


def gap(first, second):
    return abs(first.astype(int) - second)


@pytest.mark.parametrize("seed", range(12))
def test_closing_equals_scipys(seed):
    random = np.random.default_rng(seed)
    picture = random.integers(256, size=random.integers(1, 60, 2), dtype=np.uint8)
    down, across = map(int, random.integers(1, 12, 2))
    y, x = np.ogrid[-down : down + 1, -across : across + 1]
    ellipse = (y * across) ** 2 + (x * down) ** 2 <= (down * across) ** 2
    dilated = ndimage.maximum_filter(picture, footprint=ellipse, mode="constant", cval=0)
    expected = ndimage.minimum_filter(dilated, footprint=ellipse, mode="constant", cval=255)
    assert np.array_equal(closing(picture, down, across), expected)


def assert_matches_plain(picture):
    for view, expected in plain_enhancement(picture).items():
        assert gap(enhance(picture, view), expected).max() <= (0 if view == "bottom-hat" else 2), view


def test_views_match_the_steps_in_scikit_image():
    assert_matches_plain(capsule_like())


def test_views_of_a_real_frame_match_the_steps_in_scikit_image(shared):
    frame = cv2.imread(str(min((shared / "data/capsule/polyp").iterdir())), cv2.IMREAD_COLOR_RGB)
    assert_matches_plain(cv2.resize(frame, (256, 256)))


PINNED = {  # (view, grey): the mean of each quarter, then its deviation
    ("bottom-hat", False): [103.11, 108.48, 99.11, 103.53, 59.87, 61.52, 58.27, 59.67],
    ("dehazed", False): [64.32, 73.74, 63.76, 68.66, 54.85, 52.33, 45.7, 47.44],
    ("ycbcr", False): [110.77, 113.68, 110.59, 112.11, 39.03, 35.54, 35.9, 35.08],
    ("bottom-hat", True): [146.0, 154.4, 142.02, 148.11, 69.43, 71.51, 67.95, 69.87],
    ("dehazed", True): [145.07, 155.48, 142.07, 149.13, 70.96, 72.88, 69.04, 70.89],
    ("ycbcr", True): [140.6, 149.52, 137.99, 144.07, 60.95, 62.58, 59.27, 60.88],
}


@pytest.mark.parametrize(("view", "grey"), PINNED)
def test_output_is_pinned_because_saved_models_depend_on_it(view, grey):
    picture = capsule_like()[..., 0] if grey else capsule_like()
    quarters = enhance(picture, view).reshape(2, 128, 2, -1)
    found = np.append(quarters.mean(axis=(1, 3)), quarters.std(axis=(1, 3)))
    assert found == pytest.approx(PINNED[view, grey], abs=0.05)


def test_pure_red_is_studio_range():
    red = np.full((32, 32, 3), (255, 0, 0), np.uint8)
    assert (enhance(red, "ycbcr") == (81, 90, 240)).all()


@pytest.mark.parametrize("size", [512, 1536])
@pytest.mark.parametrize("view", VIEWS)
def test_any_size_looks_alike(size, view):
    large = cv2.resize(enhance(capsule_like(size), view), (256, 256), interpolation=cv2.INTER_AREA)
    assert gap(large, enhance(capsule_like(), view)).mean() < 2


def test_a_large_picture_gets_no_dark_rim_at_an_edge():
    for edge in range(700, 704):
        picture = np.full((1501, 1501), 80, np.uint8)
        picture[:, edge:] = 220
        assert gap(enhance(picture, "bottom-hat"), picture).max() <= 16


@pytest.mark.parametrize("grey", [False, True])
def test_a_dark_spot_stands_out_more_with_strength(grey):
    picture = capsule_like()[..., 0] if grey else capsule_like()
    views = [enhance(picture, "bottom-hat", strength).astype(float) for strength in (0, 0.5, 1, 1.5)]
    contrasts = [(view[153, 65] - view[153, 90]).mean() for view in views]
    assert np.all(np.diff(contrasts) > 0)


def test_a_brain_slice_keeps_its_tissue_visible(shared):
    picture = cv2.imread(str(min((shared / "data/brain/glioma").iterdir())), cv2.IMREAD_GRAYSCALE)
    tissue = picture > 12
    enhanced = enhance(picture, "dehazed")
    assert np.median(enhanced[tissue]) == pytest.approx(np.median(picture[tissue]), abs=2)
    assert enhanced[tissue].std() > 1.1 * picture[tissue].std()


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 1, 3), (1, 900), (700, 2, 3), (3, 4), (4, 3, 3), (90, 1300, 3)]
)
@pytest.mark.parametrize("fill", [0, 255, None])
def test_every_shape_is_kept_and_the_input_is_untouched(shape, fill):
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    picture = (noise if fill is None else np.full_like(noise, fill))[::-1]
    picture.flags.writeable = False
    for view in VIEWS:
        assert np.array_equal(enhance(picture, view, 0), picture)
        for strength in (0.3, 1, 2):
            result = enhance(picture, view, strength)
            assert (result.shape, result.dtype) == (shape, np.uint8)


@pytest.mark.parametrize(("view", "strength"), [("sharp", 1), ("dehazed", -1), ("dehazed", float("nan"))])
def test_unknown_views_and_strengths_are_refused(view, strength):
    with pytest.raises(MedTLError):
        enhance(capsule_like(), view, strength)
