"""Writes tests/data/io with NumPy, Pillow and soundfile. pictures.npz holds the RGB that Pillow sees in each."""

import struct
import zipfile
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
from PIL import Image, ImageOps

FOLDER = Path(__file__).resolve().parents[1] / "data" / "io"
NUMERIC_TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
# The first column and row, and the steps, of each pass of an interlaced PNG.
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def write_arrays():
    counting = np.arange(24).reshape(2, 3, 4)
    for major in (1, 2, 3):
        with open(FOLDER / f"version_{major}.npy", "wb") as file:
            np.lib.format.write_array(file, counting.astype("f4"), version=(major, 0))

    # Keys are "TYPE/BYTE ORDER/MEMORY ORDER".
    layouts = {
        f"{np.dtype(code).name}/{name}/{order}": counting.astype(mark + code, order=order)
        for code in NUMERIC_TYPES
        for mark, name in (("<", "little"), (">", "big"))
        for order in "CF"
    }
    np.savez_compressed(FOLDER / "layouts.npz", **layouts)

    words = [["", "a\0b"], ["żółw", "日本🙂"]]
    strings = {
        "bytes": np.char.encode(words, "utf-8"),
        "unicode": np.array(words),
        "big": np.array(words, ">U4", order="F"),
    }
    np.savez(FOLDER / "strings.npz", **strings)
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        np.savez(FOLDER / "zip64.npz", first=counting, second=np.array([True, False]))
    np.save(FOLDER / "pickled.npy", np.array([{}], object))
    np.save(FOLDER / "records.npy", np.zeros(2, [("a", "f4")]))


def interlaced_png(samples):
    """From 16-bit RGB. Pillow writes neither that depth nor interlacing."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for x, y, dx, dy in ADAM7 for row in samples[y::dy, x::dx])
    header = struct.pack(">IIBBBBB", samples.shape[1], samples.shape[0], 16, 2, 0, 0, 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def write_pictures():
    y, x = np.mgrid[:18, :26]
    pixels = np.stack([x * 9, y * 14, (x // 5 + y // 7) % 2 * 120 + 60], -1).astype("u1")
    rgb = Image.fromarray(pixels)
    rgba = Image.fromarray(np.dstack([pixels, (x + y).astype("u1")]))
    pictures = {
        "rgb.png": (rgb, {}),
        "alpha.png": (rgba, {}),
        "grey.png": (rgb.convert("L"), {}),
        "grey_alpha.png": (rgba.convert("LA"), {}),
        "one_bit.png": (rgb.convert("1"), {}),
        "palette.png": (rgb.quantize(16), {}),
        "palette_transparent.png": (rgb.quantize(16), {"transparency": 3}),
        "rgb.jpg": (rgb, {}),
        "grey.jpg": (rgb.convert("L"), {}),
        "cmyk.jpg": (Image.frombytes("CMYK", rgb.size, rgba.tobytes()), {}),
        "progressive.jpg": (rgb, {"progressive": True}),
    }
    for orientation, suffix in [(6, "png"), *((number, "jpg") for number in range(2, 9))]:
        exif = Image.Exif()
        exif[0x0112] = orientation
        pictures[f"turned_{orientation}.{suffix}"] = (rgb, {"exif": exif})
    for name, (picture, options) in pictures.items():
        picture.save(FOLDER / name, **options)
    deep = pixels.astype("u2") * 256 + 7
    (FOLDER / "deep_interlaced.png").write_bytes(interlaced_png(deep))

    names = [*pictures, "deep_interlaced.png"]
    seen = {name: np.array(ImageOps.exif_transpose(Image.open(FOLDER / name)).convert("RGB")) for name in names}
    np.savez_compressed(FOLDER / "pictures.npz", **seen)
    resized = {f"{h}x{w}": np.array(rgb.resize((w, h), Image.BILINEAR)) for h, w in [(1, 1), (5, 7), (40, 9), (18, 31)]}
    np.savez_compressed(FOLDER / "resized.npz", **resized)


def write_other_media():
    """Lossless copies of rgb.png and grey.png, and one stereo sound whose samples are multiples of 1/8."""
    folder = FOLDER / "media"
    folder.mkdir(exist_ok=True)
    rgb, grey = Image.open(FOLDER / "rgb.png"), Image.open(FOLDER / "grey.png")
    rgb.save(folder / "rgb.bmp")
    rgb.save(folder / "rgb.webp", lossless=True)
    rgb.save(folder / "rgb.tiff", compression="tiff_lzw")
    rgb.transpose(Image.ROTATE_90).save(folder / "turned.tiff", tiffinfo={0x0112: 6})
    rgb.save(folder / "pages.tiff", save_all=True, append_images=[rgb], compression="tiff_lzw")
    Image.fromarray(np.array(grey).astype("u2") * 257).save(folder / "deep.tiff")
    for suffix in "gif", "bmp", "tiff":
        Image.open(FOLDER / "palette.png").save(folder / f"palette.{suffix}")
    samples = np.array([[-8, 0], [4, 1], [7, -2]]) / 8
    for name, subtype in {"u8.wav": "PCM_U8", "i24.wav": "PCM_24", "f32.wav": "FLOAT", "i16.flac": "PCM_16"}.items():
        soundfile.write(folder / name, samples if subtype == "FLOAT" else (samples * 2**31).astype("i4"), 8000, subtype)
    soundfile.write(folder / "mono.wav", (samples[:, 0] * 2**15).astype("i2"), 8000)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_arrays()
    write_pictures()
    write_other_media()
