import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.opening import find_scans, open_scan
from medtl_gui.imaging.windowing import display_picture
from tests.imaging.samples import dicom, every_format, save, truncate

NOISE = np.random.default_rng(0).integers(0, 256, (40, 30, 3), np.uint8)


def pixels(path, index=0):
    return open_scan(path).frame(index).pixels


def test_finds_scans_in_natural_order_without_clutter(tmp_path):
    clutter = [".DS_Store", "._2.png", "Thumbs.db", "labels.csv", "README", "__MACOSX/1.png", ".git/1.png"]
    for name in ["10.PNG", "9.png", "a/v.nii.gz", *clutter]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    for name in ("a/1.2.840.5", "DICOMDIR"):
        save(dicom(NOISE, "RGB"), tmp_path / name)
    found = [path.relative_to(tmp_path).as_posix() for path in find_scans(tmp_path)]
    assert found == ["9.png", "10.PNG", "a/1.2.840.5", "a/v.nii.gz"]


def test_plain_pictures_need_no_medical_library(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.jpg")
    script = (
        "import sys, pathlib; from medtl_gui.imaging.opening import open_scan;"
        "open_scan(pathlib.Path(sys.argv[1])).frame(0);"
        "sys.exit(bool({'pydicom', 'nibabel', 'imagecodecs'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == 0


def test_a_folder_of_pictures_is_one_series(tmp_path):
    for level in (9, 10, 200):
        Image.new("L", (4, 4), level).save(tmp_path / f"{level}.png")
    scan = open_scan(tmp_path)
    assert [display_picture(scan.frame(at))[0, 0] for at in range(3)] == [9, 10, 200]
    assert scan.source(2) == (tmp_path / "200.png", 0)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_survive_three_channels(suffix, tmp_path):
    grey = NOISE[..., 0].astype(np.uint16) * 15
    cv2.imwrite(str(tmp_path / f"grey.{suffix}"), np.dstack([grey] * 3))
    cv2.imwrite(str(tmp_path / f"colour.{suffix}"), NOISE[..., ::-1].astype(np.uint16) * 257)
    np.testing.assert_array_equal(pixels(tmp_path / f"grey.{suffix}"), grey)
    np.testing.assert_array_equal(pixels(tmp_path / f"colour.{suffix}"), NOISE)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_every_mode_shows_as_pillow_draws_it_over_black(mode, suffix, tmp_path):
    image = (
        Image.fromarray(np.dstack([NOISE, NOISE[::-1, :, 0]]))
        .convert(mode if "A" in mode else "RGB")
        .convert(mode)
    )
    image.save(tmp_path / f"a.{suffix}")
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    shown = np.atleast_3d(display_picture(open_scan(tmp_path / f"a.{suffix}").frame(0)))
    assert abs(shown - np.asarray(expected, int)[..., :3]).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiff_orientation(orientation, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", NOISE, extratags=[(274, "H", 1, orientation)])
    image = Image.fromarray(NOISE)
    image.getexif()[274] = orientation
    np.testing.assert_array_equal(pixels(tmp_path / "a.tif"), ImageOps.exif_transpose(image))


def test_a_cut_tiff_stack_says_so(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for _ in range(6):
            writer.write(NOISE)
    scan = open_scan(truncate(tmp_path / "a.tif"))
    assert "truncated" in scan.warnings[0]
    np.testing.assert_array_equal(scan.frame(0).pixels, NOISE)


def test_bad_input_names_the_file_and_the_cause(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "text.png").write_text("not a picture")
    for name in ("cut.jpg", "cut.png", "cut.bmp", "huge.png"):
        Image.fromarray(NOISE).save(tmp_path / name)
        truncate(tmp_path / name, 0.8)
    png = (tmp_path / "huge.png").read_bytes()
    size = b"IHDR" + struct.pack(">II", 60000, 60000) + png[24:29]
    (tmp_path / "huge.png").write_bytes(png[:12] + size + struct.pack(">I", zlib.crc32(size)) + png[33:])
    causes = {
        "folder": "holds no images",
        "text.png": "not an image",
        "huge.png": "past the limit",
        "gone.png": "missing",
    }
    for name in (*causes, "cut.jpg", "cut.png", "cut.bmp"):
        with pytest.raises(MedTLError, match=f"{name} .*{causes.get(name, 'truncated')}"):
            pixels(tmp_path / name)


@pytest.mark.filterwarnings("ignore:::pydicom")
@every_format
def test_a_file_cut_anywhere_is_refused_in_words_or_read_unchanged(sample, shared, tmp_path):
    source = shared / "formats" / sample["path"]
    if source.is_dir() or source.name == "DICOMDIR":
        return
    whole = pixels(source)
    for share in (0.002, 0.02, 0.5):
        (tmp_path / source.name).write_bytes(source.read_bytes())
        try:
            cut = pixels(truncate(tmp_path / source.name, share))
        except MedTLError as error:
            assert source.name in str(error)
        else:
            # The only frame of a cut video may itself be cut, which its decoder conceals.
            assert np.array_equal(cut, whole) or (share < 0.5 and "video" in source.name)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "jpeg"])
def test_a_ycbcr_tiff_has_its_true_colours(compression, tmp_path):
    colour = (200, 60, 30)
    Image.new("RGB", (32, 32), colour).convert("YCbCr").save(tmp_path / "a.tif", compression=compression)
    assert abs(open_scan(tmp_path / "a.tif").frame(0).pixels - np.array(colour)).max() <= 3


def test_an_imagej_stack_with_one_page_is_not_cut_silently(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 8, 8), np.uint8), imagej=True, truncate=True)
    assert "holds 5 images, of which 1 can be read" in open_scan(tmp_path / "a.tif").warnings[0]
