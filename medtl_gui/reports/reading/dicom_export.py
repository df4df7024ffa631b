"""Secondary Captures of the overlay and a Structured Report, in the source's own study."""

import logging
import warnings
from datetime import datetime
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.valuerep import DA

from medtl_gui import __version__
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path, unused_path
from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import listed
from medtl_gui.imaging.dicom.header import text
from medtl_gui.imaging.kinds import is_dicom
from medtl_gui.reports.reading.dicom_report import structured_report
from medtl_gui.reports.reading.dicom_source import Reference, line, reference, source_header, study_of
from medtl_gui.reports.reading.handover import Handover, burned_lines
from medtl_gui.reports.reading.key_images import KeyImage, captioned, key_images
from medtl_gui.studies.worklist_cases import OWN_SERIES

_CAPTURE_SERIES, _REPORT_SERIES = 9001, 9002  # after a scanner's own

# Both would quote the patient's name.
warnings.filterwarnings("ignore", "The string .* is unlikely to represent the intended person name")
logging.getLogger("highdicom").setLevel(logging.CRITICAL)


def write_dicom(handover: Handover, folder: Path, progress: Progress) -> list[Path]:
    """The captures, then the report, all under new names. After a failure none of them is left."""
    scan = handover.scan
    if not is_dicom(scan.files()[0]):
        raise MedTLError("This study is not DICOM, so there is no DICOM study to add to. Save a PDF instead.")
    if folder.exists() and not folder.is_dir():
        raise MedTLError(f"{folder} is a file: the DICOM objects need a folder.")
    written: list[Path] = []

    def save(dataset: Dataset, name: str) -> None:
        target = unused_path(folder, f"{handover.code}-{name}", ".dcm")
        with atomic_path(target) as scratch:
            dataset.save_as(scratch, enforce_file_format=True)
        written.append(target)

    source = source_header(handover.source_file)
    study, lost = study_of(source, handover.code)
    notes = [f"Missing or not valid in the source, so not carried over: {listed(lost)}."] if lost else []
    if "Study Instance UID" in lost:
        notes.append("These objects therefore form a study of their own.")
    series = uid.generate_uid(prefix=None)
    captures: dict[int, Reference] = {}
    try:
        for number, image in enumerate(key_images(handover, progress), 1):
            cited = reference(scan, image.index, study)
            capture = _capture(handover, image, study, source, cited, series, number)
            save(capture, "overlay")
            del capture.PixelData
            captures[image.index] = Reference(capture)
        progress.step("Writing the report")
        about = _identity(uid.generate_uid(prefix=None), _REPORT_SERIES, 1)
        save(structured_report(handover, study, captures, notes, about, progress), "report")
        for note in notes:
            progress.note(note)
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        raise
    return written


def _identity(series: str, series_number: int, number: int) -> dict[str, Any]:
    return {
        "series_instance_uid": series,
        "series_number": series_number,
        "sop_instance_uid": uid.generate_uid(prefix=None),
        "instance_number": number,
        "manufacturer": "MedTL",
        "manufacturer_model_name": "MedTL",
        "software_versions": __version__,
        "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
        "specific_character_set": "ISO_IR 192",
    }


def _capture(
    handover: Handover,
    image: KeyImage,
    study: Dataset,
    source: Dataset,
    cited: Reference | None,
    series: str,
    number: int,
) -> Dataset:
    capture = highdicom.sc.SCImage(
        np.ascontiguousarray(captioned(image.overlay, [image.caption, *burned_lines(handover.model)])),
        "RGB",
        8,
        "PATIENT",
        study.StudyInstanceUID,
        patient_orientation=("L", "P"),  # replaced below: highdicom takes no oblique or unknown one
        series_description=OWN_SERIES,
        **_identity(series, _CAPTURE_SERIES, number),
    )
    capture.update(study)
    capture.PatientOrientation = list(image.directions)
    side = text(source, "ImageLaterality") or text(source, "Laterality")
    capture.Laterality = side if side in ("L", "R") else ""
    capture.ConversionType, capture.ImageComments = "WSD", line(image.caption, 1024)
    capture.DerivationDescription = "A model's heat over the windowed image, with a caption below it."
    capture.SeriesDate = DA(f"{datetime.now():%Y%m%d}")
    if handover.names_in_pixels or text(source, "BurnedInAnnotation") == "NO":
        capture.BurnedInAnnotation = "YES" if handover.names_in_pixels else "NO"
    if handover.scan.details.lossy:
        capture.LossyImageCompression = "01"
    if cited:
        item = Dataset()
        item.ReferencedSOPClassUID = cited.instance.SOPClassUID
        item.ReferencedSOPInstanceUID = cited.instance.SOPInstanceUID
        if cited.frames:
            item.ReferencedFrameNumber = cited.frames
        purpose = codes.DCM.SourceImageForImageProcessingOperation
        item.PurposeOfReferenceCodeSequence = [highdicom.sr.CodedConcept.from_code(purpose)]
        capture.SourceImageSequence = [item]
    return capture
