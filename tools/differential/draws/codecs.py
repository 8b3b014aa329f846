"""Decoding and encoding pictures."""

from __future__ import annotations

import struct
import zlib
from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Draw, array, draws


def _picture(d: Draw, channels: int, dtype: str = "uint8") -> np.ndarray:
    height, width = d.integers(2, 1, 10 if d.small else 40)
    return d.tensor([height, width, channels], dtype, 0, np.iinfo(dtype).max)


def _jpeg(d: Draw) -> bytes:
    options = {
        "progressive": d.flag(),
        "chroma_downsampling": d.flag(),
        "quality": d.pick(90, 30),
        "optimize_size": True,
    }
    return bytes(tf.io.encode_jpeg(_picture(d, d.pick(3, 1)), **options).numpy())


def _png(d: Draw) -> bytes:
    """Any colour type and depth, with or without transparency."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    kind, channels = d.pick((2, 3), (0, 1), (6, 4), (4, 2), (3, 1))
    depth = d.pick(*{0: (8, 16, 4, 1), 3: (4, 2, 1)}.get(kind, (8, 16)))
    (height, width), rng = d.integers(2, 1, 6), d.rng()
    rows = b"".join(b"\0" + rng.bytes((width * channels * depth + 7) // 8) for _ in range(height))
    chunks = [chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))]
    if kind == 3:
        chunks.append(chunk(b"PLTE", rng.bytes(3 << depth)))
    if kind in (0, 3) and d.flag():
        chunks.append(chunk(b"tRNS", rng.bytes(2) if kind == 3 else b"\0\1"))
    return b"".join([b"\x89PNG\r\n\x1a\n", *chunks, chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")])


def _gif(d: Draw) -> bytes:
    """Codes of 8 bits, with a reset before each, need no compressor."""
    rng, (height, width) = d.rng(), d.integers(2, 1, 10)
    parts = [b"GIF89a", struct.pack("<HHBBB", width + d.flag(0.2), height, 0x82, 0, 0), rng.bytes(24)]
    for _ in range(d.pick(1, 1, 2, 3)):
        top, left = (d.integer(0, size - 1) if d.flag(0.3) else 0 for size in (height, width))
        if d.flag(0.4):
            parts.append(struct.pack("<3sBHBB", b"\x21\xf9\x04", 1 | d.integer(0, 3) << 2, 0, d.integer(0, 7), 0))
        own_palette = d.flag(0.3)
        flags = (0x82 if own_palette else 0) | (0x40 if d.flag(0.3) else 0)
        parts += [
            struct.pack("<cHHHHB", b",", left, top, width - left, height - top, flags),
            rng.bytes(24 * own_palette),
        ]
        codes = bytes(code for index in rng.integers(0, 8, (width - left) * (height - top)) for code in (128, index))
        parts += [b"\7", bytes([len(codes) + 1]), codes, b"\x81\0"]
    return b"".join([*parts, b";"])


def _bmp(d: Draw) -> bytes:
    (height, width), bits = d.integers(2, 1, 6), d.pick(24, 32, 8)
    pixels = d.rng().bytes((width * bits + 31) // 32 * 4 * height)
    fields = (b"BM", 54 + len(pixels), 54, 40, width, d.pick(height, -height), 1, bits)
    return struct.pack("<2sI4xIIiiHH24x", *fields) + pixels


def _jpeg_attrs(d: Draw) -> dict[str, Any]:
    method = d.pick("", "INTEGER_ACCURATE", "INTEGER_FAST")
    return d.attrs("fancy_upscaling", ratio=3 if d.rarely() else d.pick(1, 1, 2, 4, 8), dct_method=method)


@draws("DecodeImage DecodeJpeg DecodePng DecodeGif DecodeBmp", weight=3, golden=14, golden_bytes=2500)
def decode(d: Draw) -> Case:
    writers = {"DecodeJpeg": _jpeg, "DecodePng": _png, "DecodeGif": _gif, "DecodeBmp": _bmp}
    data = (writers[d.op] if d.op in writers and not d.flag(0.3) else d.pick(*writers.values()))(d)
    if d.rarely():
        data = d.pick(data[:20], b"", b"plain text")
    attrs = d.attrs("dtype", "expand_animations", channels=2 if d.rarely() else d.pick(0, 3, 0, 1, 4))
    return d.call(array(data, "string"), **attrs, **_jpeg_attrs(d)).exact()


@draws("DecodeAndCropJpeg", weight=3, golden_bytes=2500)
def decode_and_crop(d: Draw) -> Case:
    data, attrs = _jpeg(d), _jpeg_attrs(d)
    sizes = [-(-size // attrs["ratio"]) for size in tf.io.extract_jpeg_shape(data).numpy()[:2]]
    corner = [d.integer(0, size - 1) for size in sizes]
    extent = [d.integer(1, size - start) + 40 * d.rarely() for size, start in zip(sizes, corner)]
    return d.call(array(data, "string"), corner + extent, channels=d.pick(0, 1, 3), **attrs).exact()


@draws("ExtractJpegShape", golden=4)
def jpeg_shape(d: Draw) -> Case:
    return d.call(array((_png if d.rarely() else _jpeg)(d), "string"), **d.attrs("output_type"))


@draws("EncodeJpeg EncodeJpegVariableQuality", golden_bytes=2500)
def encode_jpeg(d: Draw) -> Case:
    picture, quality = _picture(d, 2 if d.rarely() else d.pick(3, 1)), 101 if d.rarely() else d.integer(0, 100)
    if d.op == "EncodeJpegVariableQuality":
        return d.call(picture, quality)
    flags = d.attrs("progressive", "optimize_size", "chroma_downsampling", "density_unit")
    layout = d.attr("format") if d.flag(0.3) else ""
    return d.call(picture, quality=quality, format=layout, x_density=72, xmp_metadata=d.pick("", "<x/>"), **flags)


@draws("EncodePng")
def encode_png(d: Draw) -> Case:
    """The bytes depend on zlib's version, so they are decoded again."""
    g, dtype = d.graph(), d.dtype()
    picture = _picture(d, 5 if d.rarely() else d.integer(1, 4), dtype.name)
    batched = d.flag(0.3)
    encoded = g.EncodePng(np.stack([picture[::-1], picture]) if batched else picture, compression=d.integer(-1, 9))
    return g.fetch(g.DecodePng(g.GatherV2(encoded, 1, 0) if batched else encoded, dtype=dtype))
