import io

import numpy as np
import pytest
from PIL import Image

from medtl_gui.cohorts.fingerprints import COPY_DISTANCE, already_seen, fingerprint
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.scan import Frame
from tests.cohorts.made_up import read, texture

PINNED = (
    "6cbed4a001af803cba000e9538726bf96e1d5f06fcdaed33b3553d0bbb0a22d9"
    "aa000f962a122bd16e3f95a0118ba734b257170bbb4a229b4e3d0f0ef99afd93"
)


def of(pictures):
    return np.array([fingerprint(Frame(picture)) for picture in pictures])


def recompressed(pixels, size):
    file = io.BytesIO()
    Image.fromarray(pixels).resize((size, size)).save(file, "JPEG", quality=70)
    return np.array(Image.open(file))


def test_the_stored_format_does_not_change():
    """Saved models hold fingerprints: a change here needs a new model format."""
    y, x = np.mgrid[:200, :160]
    picture = ((x * x // 37 + y * y // 53 + x * y // 41) % 256).astype(np.uint8)
    pinned = np.frombuffer(bytes.fromhex(PINNED), np.uint8)
    assert np.bitwise_count(fingerprint(Frame(picture)) ^ pinned).sum() <= 4  # rounding varies by processor


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("step", [1, -1])
def test_a_turned_or_mirrored_copy_is_seen(quarters, step):
    turned = np.ascontiguousarray(np.rot90(texture(1)[:, ::step], quarters))
    assert already_seen(of([turned, texture(2)]), of([texture(0), texture(1)])).tolist() == [True, False]


def test_blank_pictures_and_empty_lists_match_nothing():
    blank = of([np.zeros((9, 9), np.uint8)])
    assert not already_seen(blank, blank).any()
    assert not already_seen(of([texture(0)]), blank[:0]).any()
    assert already_seen(blank[:0], blank).shape == (0,)


def test_the_index_agrees_with_comparing_all_pairs():
    random = np.random.default_rng(0)
    known = random.integers(0, 256, (3000, 64), np.uint8)
    changed = random.integers(0, 140, 300)
    queries = known[:300] ^ np.packbits(random.random((300, 512)).argsort(axis=1) < changed[:, None], axis=1)
    nearest = np.array([np.bitwise_count(known ^ query).sum(axis=1).min() for query in queries])
    assert already_seen(queries, known).tolist() == (nearest <= COPY_DISTANCE).tolist()


@pytest.mark.parametrize("name", ["brain", "capsule"])
def test_real_copies_are_seen_and_other_patients_are_not(shared, name):
    samples = read(shared / "data" / name).samples[::10]
    pictures = [np.array(Image.open(sample.path)) for sample in samples]
    known = of(pictures)
    assert already_seen(of(recompressed(picture, 160) for picture in pictures[::4]), known).all()
    half = np.isin([s.patient for s in samples], sorted({s.patient for s in samples})[::3])
    assert not already_seen(known[half], known[~half]).any()


def test_a_dicom_slice_is_seen_as_a_jpeg_or_nifti(shared, tmp_path):
    import nibabel

    with open_scan(shared / "data/mr-series/1-060.dcm") as scan:
        frame = scan.frame(0)
    pixels = frame.pixels.astype(np.float32)
    windowed = (pixels / np.percentile(pixels, 98) * 255).clip(0, 255).astype(np.uint8)
    nibabel.save(nibabel.Nifti1Image(pixels[..., None], np.eye(4)), tmp_path / "slice.nii")
    with open_scan(tmp_path / "slice.nii") as scan:
        copies = of([recompressed(windowed, 224), scan.frame(0).pixels])
    assert already_seen(copies, fingerprint(frame)[None]).all()
