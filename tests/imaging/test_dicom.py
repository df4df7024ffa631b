import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.dicom import header, skim
from medtl_gui.imaging.geometry import Spacing
from medtl_gui.imaging.opening import dicom_tag, find_scans, is_dicom, open_scan
from medtl_gui.imaging.windowing import display_picture
from tests.imaging.samples import dicom, save, truncate

RAMP = np.arange(48 * 64, dtype=np.uint16).reshape(48, 64)


def first_frame(dataset, folder):
    return open_scan(save(dataset, folder / "a.dcm")).frame(0)


def compress(dataset, syntax, frames, **options):
    dataset.PixelData = encapsulate(frames, **options)
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


@pytest.mark.parametrize("seed", range(24))
def test_rescale_and_window_agree_with_pydicom(seed, tmp_path):
    random = np.random.default_rng(seed)
    signed = seed % 2
    stored = (random.integers(0, 4096, (20, 20)) - 2048 * signed).astype("i2" if signed else "u2")
    slope = float(random.choice([1, 0.37, 12.5]))
    dataset = dicom(
        stored,
        bits=12,
        RescaleSlope=slope,
        RescaleIntercept=int(random.choice([0, -1024, 40000])),
        WindowWidth=round(slope * random.uniform(50, 3000), 2),
        VOILUTFunction=["LINEAR", "LINEAR_EXACT", "SIGMOID"][seed % 3],
    )
    values = apply_modality_lut(stored, dataset)
    dataset.WindowCenter = round(float(values.mean()), 1)
    frame = first_frame(dataset, tmp_path)
    black, white = apply_voi_lut(
        np.array([-1e5, 1e6]).clip(*values.mean() + np.array([-9, 9]) * dataset.WindowWidth), dataset
    )
    np.testing.assert_allclose(frame.pixels, values, rtol=1e-6, atol=0.01)
    np.testing.assert_allclose(
        display_picture(frame), (apply_voi_lut(values, dataset) - black) / (white - black) * 255, atol=0.8
    )


def test_a_voi_table_may_start_below_zero(tmp_path):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [4, 65534, 8])
    table.add_new("LUTData", "US", [10, 20, 200, 250])
    dataset = dicom(np.array([[-9, -2, -1, 0, 1, 9]], np.int16), VOILUTSequence=[table])
    assert display_picture(first_frame(dataset, tmp_path)).tolist() == [[10, 10, 20, 200, 250, 250]]


def test_bits_above_the_stored_ones_are_not_pixels(tmp_path):
    dataset = dicom(RAMP | 0x8000, BitsStored=12, HighBit=11)
    np.testing.assert_array_equal(first_frame(dataset, tmp_path).pixels, RAMP)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k")),
        (uid.JPEGLosslessSV1, lambda frame: imagecodecs.jpeg8_encode(frame, lossless=True, bitspersample=16)),
    ],
)
@pytest.mark.parametrize("options", [{}, {"has_bot": False}, {"has_bot": False, "fragments_per_frame": 3}])
def test_compressed_frames_are_found_and_a_cut_costs_only_the_last(syntax, encode, options, tmp_path):
    frames = np.random.default_rng(0).integers(0, 4096, (5, 48, 64), np.uint16)
    path = save(compress(dicom(frames), syntax, list(map(encode, frames)), **options), tmp_path / "a.dcm")
    np.testing.assert_array_equal([open_scan(path).frame(at).pixels for at in range(5)], frames)
    scan = open_scan(truncate(path, 0.9))
    np.testing.assert_array_equal(scan.frame(2).pixels, frames[2])
    assert "truncated" in scan.warnings[0]
    with pytest.raises(MedTLError, match=r"a\.dcm is truncated"):
        scan.frame(4)


def test_twelve_signed_bits_in_sixteen_bit_jpeg_ls(tmp_path):
    values = RAMP.astype(np.int16) - 1500
    words = imagecodecs.jpegls_encode(values.view(np.uint16) & 0xFFF)
    dataset = compress(dicom(values, bits=12), uid.JPEGLSLossless, [words])
    np.testing.assert_array_equal(first_frame(dataset, tmp_path).pixels, values)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_run_length_colour(dtype, tmp_path):
    colour = np.random.default_rng(0).integers(0, 256, (9, 7, 3))
    dataset = dicom((colour * (np.iinfo(dtype).max // 255)).astype(dtype), "RGB")
    dataset.compress(uid.RLELossless, encoding_plugin="pydicom")
    np.testing.assert_array_equal(first_frame(dataset, tmp_path).pixels, colour)


def enhanced(depths, folder):
    groups = [
        item(
            PixelValueTransformationSequence=[item(RescaleSlope=at + 1, RescaleIntercept=0)],
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, depth])],
        )
        for at, depth in enumerate(depths)
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.25])],
    )
    dataset = dicom(
        np.ones((len(depths), 6, 6), np.uint16),
        PerFrameFunctionalGroupsSequence=groups,
        SharedFunctionalGroupsSequence=[shared],
    )
    return open_scan(save(dataset, folder / "a.dcm"))


@pytest.mark.parametrize(
    ("depths", "missing"), [([0, 2, 4] * 2, 0), ([0, 2, 4, 8] * 2, 1), ([0, 2, 4, 0, 4], 1)]
)
def test_several_passes_in_one_file_still_show_a_gap(tmp_path, depths, missing):
    warnings = enhanced(depths, tmp_path).warnings
    assert "several passes" in warnings[0]
    assert sum("missing" in warning for warning in warnings) == missing


@pytest.mark.parametrize(("depths", "values"), [([0, 2, 4, 8], [1, 2, 3, 4]), ([0, 4, 2, 8], [1, 3, 2, 4])])
def test_each_frame_of_an_enhanced_file_has_its_own_scale_and_place(tmp_path, depths, values):
    scan = enhanced(depths, tmp_path)
    assert [scan.frame(at).pixels[0, 0] for at in range(4)] == values
    assert (scan.plane, scan.frame(3).spacing) == ("axial", Spacing(0.5, 0.25))
    assert [(gap.after, gap.missing) for gap in scan.gaps] == [(2, 1)]


def region(across, down):
    return item(
        PhysicalUnitsXDirection=across, PhysicalUnitsYDirection=down, PhysicalDeltaX=0.05, PhysicalDeltaY=0.05
    )


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"PixelSpacing": [0, 0]}, None),
        ({"ImagerPixelSpacing": [0.2, 0.2]}, Spacing(0.2, 0.2, at_detector=True)),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, Spacing(0.18, 0.18)),
        ({"PixelAspectRatio": [4, 3]}, Spacing(4, 3, millimetres=False)),
        ({"SequenceOfUltrasoundRegions": [region(3, 3)]}, Spacing(0.5, 0.5)),
        ({"SequenceOfUltrasoundRegions": [region(3, 3), region(4, 7)]}, None),
    ],
)
def test_pixel_size_is_claimed_only_where_it_is_known(attributes, expected, tmp_path):
    assert first_frame(dicom(RAMP, **attributes), tmp_path).spacing == expected


def test_identity_and_tags(tmp_path):
    dataset = dicom(RAMP, SpecificCharacterSet="ISO_IR 192", PatientName="Müller^Anna", PatientID="P7")
    path = save(dataset, tmp_path / "no extension")
    scan = open_scan(path)
    assert (scan.patient_id, scan.series_id, scan.details.patient) == ("P7", "1.2.3", ("Müller Anna", "P7"))
    assert is_dicom(path)
    assert (dicom_tag(path, "Modality"), dicom_tag(path, "StudyID")) == ("MR", "")


def test_an_object_with_no_image_is_named(tmp_path):
    report = dicom(RAMP, SOPClassUID=uid.BasicTextSRStorage)
    del report.PixelData
    with pytest.raises(MedTLError, match=r"a\.dcm holds no image.*Basic Text SR"):
        first_frame(report, tmp_path)


def test_limits_are_checked_before_allocating(tmp_path, monkeypatch):
    with pytest.raises(MedTLError, match="65,000 × 65,000 pixels is past the limit"):
        first_frame(dicom(RAMP, Rows=65000, Columns=65000), tmp_path)
    with pytest.raises(MedTLError, match="frames is past the limit"):
        first_frame(dicom(RAMP, NumberOfFrames=2_000_000_000), tmp_path)
    larger = [imagecodecs.jpeg2k_encode(np.zeros((500, 500), np.uint16), codecformat="j2k")]
    with pytest.raises(MedTLError, match="damaged"):
        first_frame(compress(dicom(RAMP), uid.JPEG2000Lossless, larger), tmp_path)
    deflated = dicom(RAMP)
    deflated.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    monkeypatch.setattr(header, "_MAX_INFLATED", 1000)
    with pytest.raises(MedTLError, match="inflates past the limit"):
        first_frame(deflated, tmp_path)


def test_skimming_finds_what_pydicom_finds(shared):
    paths = [*filter(is_dicom, find_scans(shared / "formats/files")), shared / "data/mr-series/1-001.dcm"]
    tags = {0x00080018, 0x00081155, 0x00100020, 0x0020000E, 0x00200032, 0x00280008, 0x00280010, 0x00280011}
    for path in paths:
        dataset = pydicom.dcmread(path, force=True)
        expected = {tag: value for tag in tags if tag in dataset and (value := dataset.get_item(tag).value)}
        assert skim.raw_values(path, tags) == expected, path
