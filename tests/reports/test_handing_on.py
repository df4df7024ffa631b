"""The PDF, the DICOM objects and the picture, read back by other tools."""

import cv2
import numpy as np
import pydicom
import pytest

from medtl_gui import RESEARCH_USE
from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.opening import is_dicom, open_scan
from medtl_gui.reports.reading.dicom_export import write_dicom
from medtl_gui.reports.reading.handover import gather
from medtl_gui.reports.reading.key_images import key_images
from medtl_gui.reports.reading.screen_picture import write_picture
from medtl_gui.reports.reading.study_report import write_study_report
from medtl_gui.reports.reading.timeline import spaced
from medtl_gui.studies.decisions import Decision
from medtl_gui.studies.findings import find_findings
from medtl_gui.studies.patient_details import names_in_pixels
from medtl_gui.studies.review import Review
from medtl_gui.studies.still_writing import still_writing
from tests.imaging.samples import dicom, every_format, save
from tests.models.made_models import made_model
from tests.reports.readings import (
    PATIENT,
    PRIVATE,
    fingerprint,
    moving_frames,
    patient_series,
    pdf_text,
    scores_of,
    tool,
    write_frames,
)
from tests.training import cancelling_at

# pytest drops the product's own filters.
pytestmark = pytest.mark.filterwarnings("ignore:Glyph .*missing", "ignore:The string .* person name")
NOTE = r"Okonkwo: $x^2$ <b>50%</b> \frac & née 溃疡"


@pytest.fixture
def reviewed(tmp_path):
    """Of four findings, one is confirmed, one dismissed, one corrected and one left."""
    scores = scores_of("UU.......u.......u.......u..??x")
    first, second, third, _ = map(Decision.of_finding, find_findings(scores, ["normal"]))
    review = Review(tmp_path / "review")
    review.confirm(first)
    review.note(first, NOTE)
    review.dismiss(second)
    review.correct(third, "erosion")
    with open_scan(patient_series(tmp_path, len(scores))) as scan:
        yield gather(scan, made_model(), scores, review)


def assert_valid(files):
    for file in files:
        verdict = tool("dciodvfy", file)
        assert "SCImage" in verdict or "ComprehensiveSR" in verdict
        assert not [line for line in verdict.splitlines() if line.startswith("Error")]


def values(report, name):
    def walk(item):
        yield item
        for child in item.get("ContentSequence", ()):
            yield from walk(child)

    return [
        item.TextValue if item.ValueType == "TEXT" else item.ConceptCodeSequence[0].CodeMeaning
        for item in walk(report)
        if item.get("ConceptNameCodeSequence") and item.ConceptNameCodeSequence[0].CodeMeaning == name
    ]


def assert_handed_on_as_dicom(scan, folder):
    before = fingerprint(scan.files())
    written = write_dicom(gather(scan, made_model()), folder, Progress())
    assert len(written) == 2
    assert fingerprint(scan.files()) == before
    source = pydicom.dcmread(scan.files()[0], force=True, stop_before_pixels=True)
    for made in map(pydicom.dcmread, written):
        assert made.PatientID == source.get("PatientID", "")
    assert_valid(written)


@every_format
def test_every_dicom_sample_gives_valid_objects_and_stays_as_it_was(sample, shared, tmp_path):
    with open_scan(shared / "formats" / sample["path"]) as scan:
        if is_dicom(scan.files()[0]):
            assert_handed_on_as_dicom(scan, tmp_path)
        else:
            with pytest.raises(MedTLError, match="not DICOM"):
                write_dicom(gather(scan, made_model(), asked=False), tmp_path, Progress())


def test_a_real_series_gives_valid_objects(shared, tmp_path):
    with open_scan(shared / "data/mr-series") as scan:
        assert_handed_on_as_dicom(scan, tmp_path)


def test_the_structured_report_holds_only_what_stands_and_cites_its_images(reviewed, tmp_path):
    written = write_dicom(reviewed, tmp_path / "out", Progress())
    *captures, report = map(pydicom.dcmread, written)
    assert {each.StudyInstanceUID for each in (*captures, report)} == {PATIENT["StudyInstanceUID"]}
    assert values(report, "Finding") == ["ulcer", "erosion", "ulcer"]
    assert values(report, "Reader's decision") == ["Confirmed", "Corrected to erosion", "Not reviewed"]
    assert values(report, "Not a finding") == ["image 10: Dismissed."]
    assert values(report, "Reader's note") == [NOTE]
    assert report.CompletionFlag == "PARTIAL"
    sources = [pydicom.dcmread(reviewed.scan.source(at)[0]).SOPInstanceUID for at in (0, 17, 25)]
    assert [each.SourceImageSequence[0].ReferencedSOPInstanceUID for each in captures] == sources
    assert not [word for word in PRIVATE[:3] for file in written if word in file.name]
    assert_valid(written)


def test_a_second_export_replaces_nothing_and_a_stopped_one_leaves_nothing(reviewed, tmp_path):
    first = write_dicom(reviewed, tmp_path / "out", Progress())
    before = fingerprint(first)
    with pytest.raises(Cancelled):
        write_dicom(reviewed, tmp_path / "out", cancelling_at("Writing the report"))
    assert sorted((tmp_path / "out").iterdir()) == sorted(first)
    assert fingerprint(first) == before


@pytest.mark.filterwarnings("ignore:.*(Invalid value|value length|exceeds)")
def test_a_careless_header_still_gives_valid_objects(tmp_path):
    careless = {"PatientName": "a^b^c^d^e^f", "PatientSex": "female", "StudyInstanceUID": "1.02.3"}
    careless |= {"PatientBirthDate": "1961-07-04", "StudyTime": "12:30:05", "AccessionNumber": "9" * 20}
    with open_scan(patient_series(tmp_path, 2, **careless)) as scan:
        written = write_dicom(gather(scan, made_model()), tmp_path / "out", Progress())
    made = pydicom.dcmread(written[0])
    assert (made.PatientBirthDate, made.PatientSex, made.AccessionNumber) == ("19610704", "F", "")
    assert_valid(written)


def test_the_pdf_gives_the_reading_and_names_the_patient_only_when_asked(reviewed, tmp_path):
    before = fingerprint(reviewed.scan.files())
    write_study_report(reviewed, tmp_path / "plain.pdf", Progress())
    text = pdf_text(tmp_path / "plain.pdf")
    for words in ("2 findings upheld", "Corrected to erosion", "Dismissed", "2 declined, 1 unreadable"):
        assert words in text
    for words in (reviewed.code, "Is there an ulcer?", RESEARCH_USE, "$x^2$", "<b>50%</b>", r"\frac"):
        assert words in text
    everything = text + tool("pdfinfo", tmp_path / "plain.pdf")
    assert not [word for word in (*PRIVATE, tmp_path.name) if word in everything]
    assert tool("pdfimages", "-list", tmp_path / "plain.pdf").count(" 512   512 ") == 6

    write_study_report(reviewed, tmp_path / "named.pdf", Progress(), identify=True)
    assert all(word in pdf_text(tmp_path / "named.pdf") for word in PRIVATE[:3])
    assert fingerprint(reviewed.scan.files()) == before


@pytest.mark.parametrize(
    ("script", "headline"),
    [
        ("....", "Nothing flagged by the model."),
        ("...?", "Not fully assessed"),
        ("..x.", "Not fully assessed"),
        ("..__", "Not fully assessed"),
        ("????", "Not assessed"),
        ("..~.", "1 finding suggested"),
    ],
)
def test_an_image_without_an_answer_is_never_passed_as_normal(script, headline, tmp_path):
    with open_scan(patient_series(tmp_path, 4)) as scan:
        handover = gather(scan, made_model(), scores_of(script))
    assert handover.headline.startswith(headline)
    assert bool(handover.cautions) == headline.startswith("Not ")


def test_a_suggestion_says_that_its_key_image_is_unusual(tmp_path):
    scores = scores_of("U........u")
    scores.unusual[9] = True
    with open_scan(patient_series(tmp_path, 10)) as scan:
        findings = gather(scan, made_model(), scores).findings
    assert [each.suggestion.endswith("an unusual image") for each in findings] == [False, True]


def test_a_slice_that_the_reader_only_passed_gets_no_answer(tmp_path):
    with open_scan(patient_series(tmp_path, 5)) as scan:
        model = made_model(chosen_slices_only=True)
        passed, pointed = (gather(scan, model, frame=3, asked=asked) for asked in (False, True))
        [image] = key_images(passed, Progress())
    assert (passed.findings, image.heat_for, image.caption) == ([], "", "Image 4. Not put to the model.")
    assert np.flatnonzero(pointed.scores.scored).tolist() == [3]


@pytest.mark.parametrize(
    ("attributes", "named"),
    [
        ({}, False),
        ({"BurnedInAnnotation": "YES"}, True),
        ({"Modality": "US"}, True),
        ({"Modality": "ES"}, True),
        ({"SOPClassUID": pydicom.uid.SecondaryCaptureImageStorage}, True),
        ({"Modality": "US", "BurnedInAnnotation": "NO"}, False),
    ],
)
def test_kinds_of_dicom_that_carry_names_in_their_pixels(attributes, named, tmp_path):
    with open_scan(save(dicom(np.eye(8, dtype=np.uint8), **attributes), tmp_path / "a.dcm")) as scan:
        assert names_in_pixels(scan) == named


def test_such_pixels_stay_out_of_the_pdf_and_the_picture(tmp_path):
    with open_scan(patient_series(tmp_path, 1, BurnedInAnnotation="YES")) as scan:
        write_study_report(gather(scan, made_model()), tmp_path / "a.pdf", Progress())
        with pytest.raises(MedTLError, match="only if you ask"):
            write_picture(np.zeros((8, 8, 3), np.uint8), scan, None, tmp_path / "a.png", False)
    assert "The images are left out" in pdf_text(tmp_path / "a.pdf")
    assert "rgb" not in tool("pdfimages", "-list", tmp_path / "a.pdf")


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 255, 255), (0, 0, 0)])
def test_a_recorders_writing_is_found_and_little_else(colour, tmp_path):
    words = "OKONKWO A. 04/07/61"
    with open_scan(write_frames(tmp_path / "a.mp4", moving_frames(20, words, colour))) as scan:
        mask = still_writing(scan)
    ink = next(moving_frames(1, words, colour)) != next(moving_frames(1))
    assert mask[ink.any(axis=2)].mean() > 0.99
    assert not mask[40:].any()


def test_anatomy_is_not_taken_for_writing(shared, tmp_path):
    files = sorted((shared / "data/capsule/polyp").iterdir())
    for name, chosen in (("moving", files[::40]), ("still", files[:1] * 8)):
        with open_scan(write_frames(tmp_path / f"{name}.mp4", map(cv2.imread, map(str, chosen)))) as scan:
            mask = still_writing(scan)
        assert mask is None


def test_the_pdf_covers_a_recorders_writing(tmp_path):
    with open_scan(write_frames(tmp_path / "a.mp4", moving_frames(8, "OKONKWO A."))) as scan:
        write_study_report(gather(scan, made_model(), frame=2), tmp_path / "a.pdf", Progress())
    tool("pdfimages", "-png", tmp_path / "a.pdf", tmp_path / "image")
    pictures = [cv2.imread(str(file)) for file in tmp_path.glob("image*")]
    assert pictures
    for picture in pictures:
        assert picture.min(axis=2).max() < 225  # nothing white is left
        assert (picture == 70).all(axis=2).sum() > 2000


def test_no_export_is_written_over_its_own_source(tmp_path):
    source = tmp_path / "scan.png"
    cv2.imwrite(str(source), next(moving_frames(1)))
    before = fingerprint([source])
    with open_scan(source) as scan, pytest.raises(MedTLError, match="is the scan itself"):
        write_picture(np.zeros((8, 8, 3), np.uint8), scan, None, source, True)
    assert fingerprint([source]) == before


def test_an_image_that_the_reader_dismissed_does_not_stand_for_its_finding(tmp_path):
    scores, review = scores_of("..~Uu..."), Review(tmp_path / "review")
    review.dismiss(Decision.of_frame(3, "ulcer"))
    with open_scan(patient_series(tmp_path, len(scores))) as scan:
        handover = gather(scan, made_model(), scores, review)
    assert [(each.first, each.last, each.frame) for each in handover.findings] == [(2, 4, 4)]


def test_the_timelines_numbers_stay_apart_and_on_the_page():
    places = spaced([1, 2, 3, 450, 899, 900], 900)
    assert places == pytest.approx([1, 26, 51, 450, 875, 900])
    assert not len(spaced([], 900))
