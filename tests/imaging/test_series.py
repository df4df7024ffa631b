import shutil

import nibabel
import numpy as np
import pytest
from PIL import Image

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.catalogue import read_catalogue
from medtl_gui.imaging.geometry import PLANES, find_gaps
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.preprocessing import Preparation
from medtl_gui.imaging.volume import Reformat
from medtl_gui.imaging.windowing import display_picture
from tests.imaging.samples import truncate, write_series

CORONAL, SAGITTAL = [1, 0, 0, 0, 0, -1], [0, 1, 0, 0, 0, -1]


def levels(scan):
    return [int(scan.frame(at).pixels[0, 0]) for at in range(scan.frame_count)]


def series_in(folder):
    return sorted(levels(series.open(Progress())) for series in read_catalogue([folder], Progress()).series)


def reformat(scan, plane):
    return Reformat(scan, scan.volume(Progress()), plane)


def brightest_place(scan):
    """In the patient's millimetres."""
    frame = max((scan.frame(at) for at in range(scan.frame_count)), key=lambda frame: frame.pixels.max())
    row, column = np.unravel_index(frame.pixels.argmax(), frame.pixels.shape)
    place, size = frame.placement, frame.spacing
    return (
        place.origin
        + np.multiply(place.down, row * size.height)
        + np.multiply(place.across, column * size.width)
    )


@pytest.mark.parametrize("orientation", [[1, 0, 0, 0, 1, 0], [-1, 0, 0, 0, 1, 0]])
def test_slices_run_from_foot_to_head(orientation, tmp_path):
    scan = open_scan(write_series(tmp_path, [4, 0, 6, 2], orientation=orientation))
    heights = [scan.frame(at).placement.origin[2] for at in range(4)]
    assert heights == sorted(heights)
    assert not scan.gaps


@pytest.mark.parametrize(
    ("depths", "expected"),
    [
        ([0, 1, 3], [(1, 1)]),
        ([0, 3, 4, 5, 6, 7], [(0, 2)]),
        ([0, 1, 2, 3, 5, 7, 8, 9, 10], [(3, 1), (4, 1)]),
        ([0, 1, 2, 3, 8, 13, 18, 23], []),  # thin slices through the skull base, then thick
        ([0, 1.02, 1.99, 3], []),
    ],
)
def test_gaps(depths, expected):
    assert [(gap.after, gap.missing) for gap in find_gaps(depths)] == expected


def test_a_missing_slice_stays_open_in_other_planes(tmp_path):
    scan = open_scan(
        write_series(
            tmp_path, [0, 2, 4, 8, 10], np.full((5, 4, 4), 9, np.uint16) * np.eye(4, dtype=np.uint16)
        )
    )
    assert str(scan.gaps[0]) == "1 slice is missing between images 3 and 4, which lie 4 mm apart."
    coronal = reformat(scan, "coronal")
    assert coronal.frame(0).pixels[:, 0].tolist() == [9, 9, 0, 9, 9, 9]
    assert "blank" in coronal.warnings[0]


def test_bad_files_cost_only_their_own_frames(tmp_path):
    write_series(tmp_path, range(5))
    truncate(tmp_path / "0.dcm", 0.8)
    (tmp_path / "empty.dcm").touch()
    scan = open_scan(tmp_path)
    (tmp_path / "3.dcm").unlink()
    assert "empty.dcm is empty" in scan.warnings[0]
    for index, cause in ((0, r"0\.dcm is truncated"), (3, r"3\.dcm is missing")):
        with pytest.raises(MedTLError, match=cause):
            scan.frame(index)
    assert [scan.frame(at).pixels[0, 0] for at in (1, 2, 4)] == [2, 3, 5]
    assert "blank" in reformat(scan, "sagittal").warnings[-1]


def test_localisers_echoes_and_copies_do_not_mix_into_a_volume(tmp_path):
    for echo, depths in ((1, [0, 1, 2]), (2, [0, 2])):
        write_series(
            tmp_path,
            depths,
            np.full((3, 16, 12), echo * 10, np.uint16),
            name=f"e{echo}-{{}}",
            EchoNumbers=echo,
        )
    write_series(tmp_path, [5], orientation=SAGITTAL, name="localiser")
    shutil.copy(tmp_path / "e1-0", tmp_path / "e1-0 (1)")
    assert series_in(tmp_path) == [[1], [10, 10, 10], [20, 20]]


def test_two_patients_never_share_a_series(tmp_path):
    write_series(tmp_path, [0, 1], name="a{}", PatientID="A")
    write_series(tmp_path, [2, 3, 4], name="b{}", PatientID="B")
    assert series_in(tmp_path) == [[1, 2], [1, 2, 3]]


def test_a_dicomdir_survives_lower_case_names_and_reports_what_is_absent(shared, tmp_path):
    disc = shared / "formats/files/cd_dicomdir"
    for path in filter(lambda path: path.is_file() and path.name != "IM00002", disc.rglob("*")):
        target = tmp_path / str(path.relative_to(disc)).lower()
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    scan = open_scan(tmp_path / "dicomdir")
    assert scan.frame_count == 4
    assert "IM00002 is missing" in scan.warnings[0]


@pytest.mark.parametrize("orientation", [[1, 0, 0, 0, 1, 0], [-1, 0, 0, 0, -1, 0], CORONAL, SAGITTAL])
@pytest.mark.parametrize("shear", [0, 0.5])
def test_a_point_lies_in_the_same_place_in_every_plane(orientation, shear, tmp_path):
    voxels = np.zeros((6, 16, 12), np.uint16)
    voxels[4, 3, 9] = 1000
    scan = open_scan(
        write_series(tmp_path, range(0, 12, 2), voxels, orientation, shear=shear, PixelSpacing=[1, 0.5])
    )
    for plane, letters in zip(PLANES, [("P", "F"), ("L", "F"), ("L", "P")], strict=True):
        turned = reformat(scan, plane)
        np.testing.assert_allclose(brightest_place(turned), brightest_place(scan), atol=1e-3)
        assert turned.frame(0).placement.directions() == letters


def test_uneven_slices_keep_their_true_height(tmp_path):
    depths = [0, 1, 2, 3, 4, 8, 12, 16, 20]
    scan = open_scan(
        write_series(
            tmp_path, depths, np.ones((9, 4, 4), np.uint16) * np.array(depths, np.uint16)[:, None, None] * 4
        )
    )
    assert reformat(scan, "coronal").frame(0).pixels[::-1, 0].tolist() == list(range(0, 84, 4))
    assert scan.warnings == ("The slices are unevenly spaced: from 1 to 4 mm apart.",)


@pytest.mark.parametrize("seed", range(12))
def test_nifti_shows_the_same_however_it_is_stored(seed, tmp_path):
    random = np.random.default_rng(seed)
    voxels = random.integers(0, 1000, (5, 6, 7), np.int16)  # to the right, anterior and head
    storage = np.column_stack([random.permutation(3), random.choice([-1, 1], 3)])
    kind = nibabel.Nifti2Image if seed % 2 else nibabel.Nifti1Image
    nibabel.save(kind(voxels, np.diag([1, 2, 3, 1])).as_reoriented(storage), tmp_path / "a.nii.gz")
    scan = open_scan(tmp_path / "a.nii.gz")
    frame = scan.frame(2)
    np.testing.assert_array_equal(frame.pixels, voxels[::-1, ::-1, 2].T)
    assert (frame.spacing.height, frame.spacing.width, frame.placement.directions()) == (2, 1, ("L", "P"))
    np.testing.assert_array_equal(reformat(scan, "coronal").frame(0).pixels, voxels[::-1, -1, ::-1].T)


def test_nifti_without_orientation_claims_none_and_nan_is_black(tmp_path):
    voxels = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    voxels[0, 0] = np.nan
    nibabel.save(nibabel.Nifti1Image(voxels, None), tmp_path / "a.nii")
    scan = open_scan(tmp_path / "a.nii")
    assert (scan.frame(1).placement, scan.plane) == (None, "")
    assert display_picture(scan.frame(1))[-1, 0] == 0
    assert "left and right are unknown" in scan.warnings[0]


def test_a_slice_reaches_the_network_alike_as_dicom_nifti_and_jpeg(shared, tmp_path):
    frame = open_scan(shared / "data/mr-series/1-060.dcm").frame(0)
    nibabel.save(
        nibabel.Nifti1Image(frame.pixels.T[..., None] * 0.25, np.diag([-1, -1, 1, 1])), tmp_path / "a.nii"
    )
    Image.fromarray((frame.pixels / frame.pixels.max() * 255).round().astype(np.uint8)).save(
        tmp_path / "a.jpg", quality=95
    )
    expected = Preparation(224).picture(frame).astype(int)
    for name in ("a.nii", "a.jpg"):
        assert abs(Preparation(224).picture(open_scan(tmp_path / name).frame(0)) - expected).mean() < 1.5
