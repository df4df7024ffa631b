"""imagecodecs as a pydicom decoding plugin, which keeps pydicom's handling of signs, bits and colour."""

import threading
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import Decoder, DecodeRunner

PLUGIN = "imagecodecs"
COMPRESSIONS = {
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
    uid.RLELossless,
} - {uid.JPEG2000MC, uid.JPEG2000MCLossless}
_registering = threading.Lock()


def decoder_for(syntax: uid.UID) -> Decoder:
    decoder = get_decoder(syntax)
    with _registering:
        if PLUGIN not in decoder.available_plugins:
            decoder.add_plugin(PLUGIN, (__name__, "decode_frame"))
    return decoder


def is_available(syntax: str) -> bool:
    """Asked by pydicom."""
    return syntax in COMPRESSIONS


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    syntax = runner.transfer_syntax
    samples = runner.rows * runner.columns * runner.samples_per_pixel
    # A buffer of the header's size stops a codestream that claims a larger picture.
    room: Any = bytearray(samples * max(2, runner.bits_allocated // 8))
    if syntax == uid.RLELossless:
        runner.set_option("planar_configuration", 1)
        planes = imagecodecs.dicomrle_decode(source, runner.pixel_dtype, out=room)
        return bytes(planes[: samples * runner.pixel_dtype.itemsize])
    if syntax in uid.JPEG2000TransferSyntaxes:
        pixels = imagecodecs.jpeg2k_decode(source, out=room)
    elif syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(source, out=room)
        # Some encoders keep whole 16-bit words, whose sign is still the highest stored bit.
        runner.set_option("jls_precision", min(runner.get_option("jls_precision"), runner.bits_stored))
        runner.set_option("correct_unused_bits", True)
    else:
        pixels = _decode_jpeg(source, runner, room)
    if pixels.size != samples:
        raise ValueError("its compressed picture is not the size that its header states")
    planar = pixels.ndim == 3 and pixels.shape != (runner.rows, runner.columns, runner.samples_per_pixel)
    runner.set_option("planar_configuration", int(planar))
    return pixels.astype(runner.pixel_dtype, copy=False).tobytes()


def _decode_jpeg(source: bytes, runner: DecodeRunner, room: Any) -> np.ndarray:
    if b"\xff\xd9" not in source:  # the decoder would fill the rest with grey
        raise ValueError("its compressed picture is cut short")
    if runner.samples_per_pixel == 1:
        return imagecodecs.jpeg_decode(source, out=room)
    # The header, not the decoder's guess, says whether the components are RGB.
    lossy = runner.transfer_syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
    convert = lossy and runner.photometric_interpretation.startswith("YBR")
    if convert:
        runner.set_option("photometric_interpretation", "RGB")
    return imagecodecs.jpeg_decode(
        source, colorspace="YCbCr" if convert else "RGB", outcolorspace="RGB", out=room
    )
