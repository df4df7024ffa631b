import cv2
import numpy as np
import pytest
import torch

from medtl_gui.learning.augmentation import as_batch, augment
from medtl_gui.learning.variants import draw_epoch, paper_variants, random_variants, unchanged


def test_the_302_variants_are_the_papers_grids():
    variants = paper_variants(np.arange(302), 227, np.random.default_rng(0))
    assert variants["flip"].tolist() == [0] * 151 + [1] * 151
    for half in variants.reshape(2, 151):
        grids = {"scale": (0.7, 1.3, 1), "degrees": (-30, 30, 0), "gamma": (0.4, 1.6, 1)}
        for name, (low, high, identity) in grids.items():
            assert half[name][half[name] != identity] == pytest.approx(
                np.delete(np.linspace(low, high, 31), 15)
            )
        assert half["noise"][half["noise"] > 0] ** 2 == pytest.approx([0.01] * 30)
        assert np.count_nonzero(abs(half["right"]) + abs(half["down"])) == 30
        assert max(abs(half["right"]).max(), abs(half["down"]).max()) * 227 < 40.01
    assert variants[0] == unchanged(1)[0]


@pytest.mark.parametrize(("share", "each"), [(1, 302), (0.1, 30), (0.0001, 1)])
def test_an_epoch_shows_every_picture_equally_often(share, each):
    rows, variants = draw_epoch("302-fold", np.arange(160) + 7, share, 227, False, np.random.default_rng(0))
    assert len(variants) == 160 * each
    assert np.bincount(rows).tolist() == [0] * 7 + [each] * 160
    if share == 1:
        assert len(rows) == 48_320
        assert np.count_nonzero(variants["degrees"][rows == 9]) == 60


@pytest.mark.parametrize("seed", range(6))
def test_warping_and_tone_agree_with_opencv(seed):
    random = np.random.default_rng(seed)
    picture = cv2.resize(
        random.integers(0, 256, (6, 6, 3), np.uint8), (64, 64), interpolation=cv2.INTER_CUBIC
    )
    variants = random_variants("standard", 1, True, random)
    variant = {name: float(variants[name][0]) for name in variants.dtype.names}
    toned = np.float32(((picture / 255) ** variant["gamma"] * variant["gain"]).clip(0, 1))
    matrix = cv2.getRotationMatrix2D((31.5, 31.5), variant["degrees"], variant["scale"])
    matrix[:, 2] += 64 * variant["right"], 64 * variant["down"]
    expected = cv2.warpAffine(toned[:, ::-1] if variant["flip"] else toned, matrix, (64, 64))
    found = augment(as_batch(picture[None]), variants)[0].permute(1, 2, 0).numpy()
    assert abs(found - expected).max() < 0.03


def test_noise_has_its_variance_and_touches_only_its_own_pictures():
    variants = unchanged(2)
    variants["noise"][1] = 0.1
    batch = augment(torch.full((2, 1, 128, 128), 0.5), variants, torch.Generator().manual_seed(0))
    assert batch[0].eq(0.5).all()
    assert batch[1].var().item() == pytest.approx(0.01, rel=0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_gpu_augments_as_a_cpu_does():
    random = np.random.default_rng(0)
    pictures = random.integers(0, 256, (40, 64, 64, 3), np.uint8)
    variants = np.concatenate([random_variants("standard", 38, True, random), unchanged(2)])
    on_gpu = augment(as_batch(pictures, "cuda"), variants).cpu()
    torch.testing.assert_close(on_gpu, augment(as_batch(pictures), variants), atol=1e-3, rtol=0)
