import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.opening import open_scan
from tests.imaging.samples import burned_number, dicom, save, truncate, write_video


def assert_exact(path, count):
    order = [count - 1, 0, 1, 1, count - 2, *np.random.default_rng(0).permutation(count)[:40].tolist()]
    with open_scan(path) as scan:
        assert (scan.is_video, scan.frame_count, scan.warnings) == (True, count, ())
        assert [burned_number(scan.frame(index)) for index in order] == order


@pytest.mark.parametrize(
    "name",
    [
        "video_h264.mp4",
        "video_variable_rate.mp4",
        "video_mpeg2.mpg",
        "video_mjpeg.AVI",
        "endoscopy_video_in_dicom.dcm",
    ],
)
def test_seeking_is_exact(name, shared):
    assert_exact(shared / "formats/files" / name, 100)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mp4v"), ("é 头.avi", "XVID"), ("a.mpg", "PIM1")])
def test_seeking_is_exact_in_other_codecs(name, codec, tmp_path):
    assert_exact(write_video(tmp_path / name, 200, codec), 200)


def test_a_video_in_several_dicom_fragments(tmp_path):
    dataset = dicom(np.zeros((48, 320, 3), np.uint8), "RGB", NumberOfFrames=120)
    dataset.PixelData = encapsulate(
        [write_video(tmp_path / "a.mp4", 120).read_bytes()], fragments_per_frame=7
    )
    dataset.file_meta.TransferSyntaxUID = uid.MPEG4HP41F
    assert_exact(save(dataset, tmp_path / "a.dcm"), 120)


def test_recordings_joined_end_to_end_are_counted_not_timed(shared, tmp_path):
    (tmp_path / "a.mpg").write_bytes((shared / "formats/files/video_mpeg2.mpg").read_bytes() * 2)
    with open_scan(tmp_path / "a.mpg") as scan:
        assert [burned_number(scan.frame(index)) for index in (170, 30, 199)] == [70, 30, 99]


def test_a_truncated_video_says_so_and_shows_what_it_holds(tmp_path):
    with open_scan(truncate(write_video(tmp_path / "a.avi", 200, "MJPG"))) as scan:
        assert "truncated" in scan.warnings[0]
        assert burned_number(scan.frame(100)) == 100
    with pytest.raises(MedTLError, match=r"a\.mp4 is damaged or truncated"):
        open_scan(truncate(write_video(tmp_path / "a.mp4", 50)))
