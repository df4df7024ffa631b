"""Small cohorts written to disk, for the tests of cohorts and of the pages that show them."""

import zlib

import cv2
import numpy as np
from PIL import Image

from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.cohorts.reading import read_cohort


def texture(seed, size=64):
    """A grey picture unlike that of any other seed."""
    noise = np.random.default_rng(zlib.crc32(str(seed).encode())).standard_normal((24, 24))
    return cv2.resize(
        (128 + 35 * noise).clip(0, 255).astype(np.uint8), (size, size), interpolation=cv2.INTER_CUBIC
    )


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_images(folder, files):
    for file in files:
        save(folder / file, texture(file))
    return folder


def write_patients(folder, patients=4, images=2, classes=("ill", "well")):
    """CLASS/PATIENT/N.png"""
    files = [
        f"{c}/{c[0].upper()}{p}/{i}.png" for c in classes for p in range(patients) for i in range(images)
    ]
    return write_images(folder, files)


def write_nifti(path, slices):
    import nibabel

    path.parent.mkdir(parents=True, exist_ok=True)
    volume = np.stack([texture((path.name, z)) for z in range(slices)], axis=2)
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), path)


def write_series(folder, patient, slices, series=1):
    """File names run against the slices' positions, so that only a true sort gets them right."""
    from pydicom import Dataset
    from pydicom.uid import MRImageStorage, generate_uid

    folder.mkdir(parents=True, exist_ok=True)
    study, uid = generate_uid(), generate_uid()
    for z in range(slices):
        data = Dataset()
        data.SOPClassUID, data.Modality, data.PatientID = MRImageStorage, "MR", patient
        data.StudyInstanceUID, data.SeriesInstanceUID, data.StudyID = study, uid, f"study-{patient}"
        data.ImagePositionPatient, data.ImageOrientationPatient = [0, 0, 3 * z], [1, 0, 0, 0, 1, 0]
        data.PixelSpacing = [1, 1]
        data.set_pixel_data(texture((folder.name, patient, series, z)).astype(np.uint16), "MONOCHROME2", 16)
        data.save_as(folder / f"{patient}_{series}_{slices - z}.dcm", enforce_file_format=True)


def read(folder, **options):
    return read_cohort(folder, CohortOptions(**options), Progress())


def audit(folder, **options):
    return audit_cohort(read(folder, **options), Progress())


def findings(cohort, kind):
    return [finding for finding in cohort.findings if finding.kind == kind]


def rows(cohort):
    return [(sample.file, sample.label, sample.patient) for sample in cohort.samples]
