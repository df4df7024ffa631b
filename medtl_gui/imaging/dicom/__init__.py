"""DICOM files and series. Only this package imports pydicom and imagecodecs."""

import warnings

# pydicom warns of every departure from the standard that it then reads correctly, quoting patients' details.
warnings.filterwarnings("ignore", module="pydicom")
