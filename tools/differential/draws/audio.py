"""WAV files, spectrograms and Fourier transforms."""

from __future__ import annotations

import io
import wave

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Difference, Draw, draws

NO_SAMPLES = Difference(
    "RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D",
    "The transform of an empty axis, at a positive `fft_length`, is zeros; TensorFlow leaves the output unset.",
)


@draws("DecodeWav")
def decode_wav(d: Draw) -> Case:
    channels, width = d.integer(1, 3), 1 if d.rarely() else 2
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, width, d.pick(16000, 8000, 44100), 0, "NONE", ""))
        writer.writeframes(d.tensor([d.dim(), channels], tf.int16, -32768, 32767, edge=True).tobytes())
    data = file.getvalue()
    if d.flag(0.3):
        data = data[:36] + b"LIST\4\0\0\0INFO" + data[36:]
    if d.rarely():
        data = data[: d.integer(0, len(data) - 1)]
    return d.call(data, desired_channels=d.pick(-1, 1, 2, 4), desired_samples=d.pick(-1, 1, 3, 20))


@draws("EncodeWav")
def encode_wav(d: Draw) -> Case:
    audio = d.tensor([d.dim(1), d.integer(1, 3)], low=-1.2, high=1.2)
    return d.call(audio, 0 if d.rarely() else d.pick(16000, 1, 44100))


@draws("AudioSpectrogram", golden_bytes=4000)
def spectrogram(d: Draw) -> Case:
    window = d.pick(2, 3, 8, 13, 30) if d.small else d.pick(2, 3, 8, 13, 30, 64, 400, 640)
    stride = d.integer(1, 2 * window)
    samples = d.tensor([d.integer(window - 1, window + 3 * stride), d.integer(1, 2)], low=-1, high=1)
    return d.call(samples, **d.attrs("magnitude_squared", window_size=window, stride=stride))


@draws("Mfcc", golden=12, golden_bytes=4000)
def mfcc(d: Draw) -> Case:
    bins = d.pick(33, 9, 2, 50) if d.small else d.pick(33, 9, 2, 50, 257, 513)
    bands = d.pick(40, 1, 5, 12)
    return d.call(
        d.tensor([d.integer(1, 2), d.dim(0, 3), bins], low=0, high=d.pick(1, 1000)),
        d.pick(16000, 8000, 44100),
        lower_frequency_limit=d.pick(20.0, 0.0, 300.5),
        upper_frequency_limit=d.pick(4000.0, 1000.0, 3800.0, 7600.0, 8000.0),
        filterbank_channel_count=bands,
        dct_coefficient_count=bands + 1 if d.rarely() else d.integer(1, bands),
    )


def _fft_shape(d: Draw) -> tuple[list[int], int]:
    rank = {"2D": 2, "3D": 3}.get(d.op[-2:], 1)
    shape = d.shape((rank, rank + 2))
    if rank == 1 and d.flag():
        # Powers of two, mixed radices, and primes on either side of the switch to Bluestein's algorithm.
        lengths = (8, 12, 31, 37) if d.small else (8, 12, 31, 37, 74, 148, 400, 512, 1009)
        shape = [*d.shape((0, 1), 1, 3), d.pick(*lengths)]
    return shape, rank


@draws("FFT FFT2D FFT3D IFFT IFFT2D IFFT3D", golden=6)
def complex_fft(d: Draw) -> Case:
    shape, rank = _fft_shape(d)
    return d.call(d.tensor(shape[: rank - 1] if d.rarely() else shape, d.dtype("Tcomplex"), -1, 1))


@draws("RFFT RFFT2D RFFT3D IRFFT IRFFT2D IRFFT3D", golden=8)
def real_fft(d: Draw) -> Case:
    shape, rank = _fft_shape(d)
    dtype = d.dtype("Tcomplex")
    lengths = [max(size, 1) for size in shape[-rank:]]
    if d.op.startswith("I"):
        shape[-1] = shape[-1] and shape[-1] // 2 + 1
    for axis in range(-rank, 0):
        shape[axis] += d.pick(0, 0, 1, 2)
    d.known(NO_SAMPLES, 0 in shape[-rank:])
    lengths[0] += 9 * d.rarely()
    values = d.tensor(shape, dtype if d.op.startswith("I") else dtype.real_dtype, -1, 1)
    return d.call(values, np.array(lengths, np.int32), Treal=dtype.real_dtype, Tcomplex=dtype)
