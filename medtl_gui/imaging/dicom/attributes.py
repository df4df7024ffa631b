"""What a frame's stored values mean: modality values, windows, colour, pixel size and position."""

import re

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from medtl_gui.imaging.dicom.header import holder, number, numbers, text, values
from medtl_gui.imaging.geometry import Placement, Spacing
from medtl_gui.imaging.pictures import to_eight_bits
from medtl_gui.imaging.scan import Frame, modality_values
from medtl_gui.imaging.windowing import Window

_PROJECTIONS = {"CR", "DX", "MG", "XA", "RF", "IO", "PX", "RG"}
_DIRECTIONS = re.compile(r"[RLAPFH]{1,3}\\[RLAPFH]{1,3}")
_CENTIMETRES = 3  # an ultrasound region's unit code


def interpret(dataset: Dataset, index: int, stored: np.ndarray) -> Frame:
    size, place = spacing(dataset, index), placement(dataset, index)
    photometric = text(dataset, "PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        return Frame(_palette_colours(dataset, stored), spacing=size, placement=place)
    if stored.ndim == 3:
        bits = dataset.get("BitsStored") or dataset.BitsAllocated
        colour = stored if stored.dtype == np.uint8 and bits == 8 else to_eight_bits(stored, 2**bits - 1)
        return Frame(np.ascontiguousarray(colour), spacing=size, placement=place)

    rescale = holder(dataset, index, "PixelValueTransformationSequence")
    if tables := rescale.get("ModalityLUTSequence"):
        first, table = _table(dataset, tables[0], signed=stored.dtype.kind == "i")
        pixels = table.take(stored.astype(np.int32) - first, mode="clip")
    else:
        slope = number(rescale, "RescaleSlope") or number(dataset, "DoseGridScaling") or 1
        pixels = modality_values(stored, slope, number(rescale, "RescaleIntercept"))
    signed = not tables and (stored.dtype.kind == "i" or number(rescale, "RescaleIntercept") < 0)
    inverted = photometric == "MONOCHROME1" or text(dataset, "PresentationLUTShape") == "INVERSE"
    side = text(dataset, "ImageLaterality") or text(dataset, "Laterality")
    view = f"{side} {text(dataset, 'ViewPosition')}".strip()
    stated = text(dataset, "PatientOrientation")
    directions = tuple(stated.split("\\")) if _DIRECTIONS.fullmatch(stated) else ()
    windows = _windows(dataset, index, signed)
    return Frame(pixels, inverted, windows, size, place, _unit(dataset, rescale), None, directions, view)


def placement(dataset: Dataset, index: int) -> Placement | None:
    origin = numbers(holder(dataset, index, "PlanePositionSequence"), "ImagePositionPatient")
    cosines = numbers(holder(dataset, index, "PlaneOrientationSequence"), "ImageOrientationPatient")
    return Placement.checked(origin, cosines)


def spacing(dataset: Dataset, index: int) -> Spacing | None:
    def pair(source: Dataset, keyword: str) -> tuple[float, float] | None:
        found = numbers(source, keyword)
        return (found[0], found[1]) if len(found) == 2 and min(found) > 0 else None

    if regions := dataset.get("SequenceOfUltrasoundRegions"):
        # Only where one scale holds for the whole picture: a Doppler trace's axis is time.
        scales = {
            (abs(region.get("PhysicalDeltaY") or 0) * 10, abs(region.get("PhysicalDeltaX") or 0) * 10)
            if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
            else (0, 0)
            for region in regions
            if region.get("PhysicalUnitsYDirection")
        }
        if len(scales) == 1 and min(scale := scales.pop()) > 0:
            return Spacing(*scale)
    detector = pair(holder(dataset, index, "FramePixelDataPropertiesSequence"), "ImagerPixelSpacing")
    size = pair(holder(dataset, index, "PixelMeasuresSequence"), "PixelSpacing")
    if size := size or detector or pair(dataset, "NominalScannedPixelSpacing"):
        projection = text(dataset, "Modality") in _PROJECTIONS
        return Spacing(*size, at_detector=size == detector if detector else projection)
    ratio = pair(dataset, "PixelAspectRatio")
    return Spacing(*ratio, millimetres=False) if ratio else None


def _windows(dataset: Dataset, index: int, signed: bool) -> tuple[Window, ...]:
    source = holder(dataset, index, "FrameVOILUTSequence")
    function = text(source, "VOILUTFunction") or "LINEAR"
    names = dict(enumerate(values(source, "WindowCenterWidthExplanation")))
    pairs = zip(numbers(source, "WindowCenter"), numbers(source, "WindowWidth"), strict=False)
    windows = [
        Window(
            centre,
            width,
            str(names.get(at) or f"Stored {at + 1}"),
            function == "LINEAR",
            function == "SIGMOID",
        )
        for at, (centre, width) in enumerate(pairs)
        if width > 0
    ]
    for item in source.get("VOILUTSequence") or ():
        if not item.get("LUTData") or not item.get("LUTDescriptor"):
            continue
        first, table = _table(dataset, item, signed)
        bits = max(item.LUTDescriptor[2], int(table.max()).bit_length())
        levels, width = to_eight_bits(table, 2**bits - 1).tobytes(), len(table) - 1
        windows.append(
            Window(first + width / 2, width, text(item, "LUTExplanation") or "Stored curve", table=levels)
        )
    return tuple(windows)


def _table(dataset: Dataset, item: Dataset, signed: bool) -> tuple[int, np.ndarray]:
    """A lookup table's first input and its outputs (PS3.3 C.11.1.1)."""
    count, first, _ = item.LUTDescriptor
    count = count % 2**16 or 2**16
    if signed and first >= 2**15:
        first -= 2**16
    data = item.LUTData
    if isinstance(data, bytes):
        word = "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        data = np.frombuffer(data, "u1" if len(data) <= count + 1 else word)
    table = np.array(data, ndmin=1).astype(np.uint16)
    return first, (table.astype("<u2").view("u1") if len(table) == count / 2 else table)[:count]


def _palette_colours(dataset: Dataset, stored: np.ndarray) -> np.ndarray:
    colours = apply_color_lut(np.arange(2**dataset.BitsAllocated), dataset)[:, :3]
    if colours.max() > 255:  # 8-bit entries are often kept in 16-bit words, so the values decide
        if (
            not dataset.file_meta.TransferSyntaxUID.is_little_endian
            and "RedPaletteColorLookupTableData" in dataset
        ):
            colours = colours.byteswap()
        colours = colours >> 8
    return colours.astype(np.uint8).take(stored, axis=0, mode="clip")


def _unit(dataset: Dataset, rescale: Dataset) -> str:
    stated = text(rescale, "RescaleType")
    is_ct = text(dataset, "Modality") == "CT" and "LOCALIZER" not in values(dataset, "ImageType")
    if stated == "HU" or (is_ct and not stated and "RescaleIntercept" in rescale):
        return "HU"
    return {"BQML": "Bq/ml", "CNTS": "counts", "GML": "g/ml"}.get(text(dataset, "Units"), "")
