"""Strings, Unicode, hashing and lookup tables."""

from __future__ import annotations

import base64
import gzip
import math
import zlib
from typing import Any, Sequence

import numpy as np
import tensorflow as tf

from tools.differential.draws import FLOATS, INTS, Case, Difference, Draw, array, draws
from tools.differential.draws._sparse import row_splits

EXPORT_ORDER = Difference(
    "LookupTableExportV2",
    "Entries come in the order of insertion, and without a dense table's empty buckets; TensorFlow gives the layout "
    "of its own hash maps.",
)

PAST_NUL = Difference(
    "StringLower StringUpper",
    "With an encoding, TensorFlow drops what follows a NUL byte; tfmini keeps the whole string.",
)

BYTE_ORDER_MARKS = Difference(
    "UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode",
    "As 'UTF-16' or 'UTF-32', each string may start with a byte order mark. TensorFlow heeds only the first string's, "
    "and reads a mark with nothing after it as U+FFFF.",
)
SURROGATES = Difference(
    "UnicodeEncode",
    "With errors='ignore', each surrogate becomes U+FFFD; TensorFlow joins pairs, and keeps the rest outside UTF-8.",
)
SAME_CONTENT = Difference(
    "InitializeTableV2 LookupTableImportV2",
    "A table may be initialised again with the same content even if a key is repeated; TensorFlow refuses that.",
)
NO_BOOLS = Difference(
    "StringFormat",
    "Where no element is shown, bools get brackets and dots like other types; TensorFlow prints nothing.",
)

_LETTERS = [*"abAZ  ,,.\t\n1", *"\u00e9\u00df\u0130\u03a3\u03a3\u0391\u01c5\ufb01\u1f80\u0301\u0416\u65e5\U0001f600'"]
_BROKEN = [b"\xff", b"\xc3", b"\xe2\x82", b"\xed\xa0\x80", b"\x80", b"\xc0\xaf", b"\xf4\x90\x80\x80", b"\0", b"\xd8\0"]
_INTEGERS = ["0", "12", "7 ", " 42", "007", "2147483647"]
_FRACTIONS = ["-3.5", ".5", "5.", "1e3", "-1E-2", "0.1", "inf", "-Inf", "nan", "1e999", "1e-999", "+2.5", "-0"]
_ODD_NUMBERS = ["", " ", "+1", "-1", "1.5", "x", "1 2", "0x1A", "2147483648", "18446744073709551616", "infinity", "--1"]


def _strings(d: Draw, shape: Sequence[int], pieces: Sequence[str | bytes] = _LETTERS, longest: int = 8) -> np.ndarray:
    rng, choices = d.rng(), array(pieces, "string")
    texts = [b"".join(rng.choice(choices, rng.integers(longest + 1))) for _ in range(math.prod(shape))]
    return array(texts, "string").reshape(shape)


def _text(d: Draw, shape: Sequence[int] | None = None, longest: int = 8) -> np.ndarray:
    """Sometimes with bytes that are not UTF-8."""
    pieces: list[str | bytes] = [*_LETTERS, *(_BROKEN if d.flag(0.3) else [])]
    return _strings(d, d.shape((0, 2), high=33) if shape is None else shape, pieces, longest)


def _separator(d: Draw) -> str:
    return d.pick("", " ", ", ")


@draws("StringJoin")
def join(d: Draw) -> Case:
    shape = d.shape((0, 2), high=33)
    inputs = [_text(d, [7] if d.rarely() else d.pick(shape, shape, []), 3) for _ in range(d.integer(1, 3))]
    return d.call(inputs, separator=_separator(d))


@draws("ReduceJoin")
def reduce_join(d: Draw) -> Case:
    shape = d.shape((0, 3), high=9)
    axes = d.pick([0, 0], [len(shape)]) if d.rarely() else d.axes(len(shape))
    return d.call(_text(d, shape, 2), array(axes, "int32"), **d.attrs("keep_dims", separator=_separator(d)))


@draws("UnsortedSegmentJoin")
def segment_join(d: Draw) -> Case:
    shape, count = d.shape((1, 3), low=1, high=9), d.integer(1, 4)
    ids = d.indices(shape[: d.integer(1, len(shape))], count + 3 * d.rarely(), d.dtype("Tindices"))
    return d.call(_text(d, shape, 2), ids, array(count, d.dtype("Tnumsegments")), separator=_separator(d))


@draws("StringNGrams")
def ngrams(d: Draw) -> Case:
    splits = row_splits(d, d.dim(high=9), d.dtype("Tsplits"))
    words = _text(d, [int(splits[-1]) + d.rarely()], 2)
    pads = {"left_pad": d.pick("<", ""), "right_pad": d.pick(">", ""), "pad_width": d.integer(-1, 3)}
    widths = d.integers(d.integer(1, 3), 1, 5)
    return d.call(
        words, splits, separator=_separator(d), ngram_widths=widths, **pads, **d.attrs("preserve_short_sequences")
    )


@draws("StringSplit StringSplitV2", weight=2)
def split(d: Draw) -> Case:
    texts = _strings(d, d.shape(2 if d.rarely() else 1, high=33), [*"ab,, \t", "\u00e9"])
    return d.call(texts, d.pick("", ",", " ", ", ", ",,"), **d.attrs("skip_empty", maxsplit=d.integer(-2, 3)))


@draws("StringStrip StringLength EncodeBase64")
def each_string(d: Draw) -> Case:
    return d.call(_text(d), **d.attrs("unit", "pad"))


@draws("StringLower StringUpper")
def change_case(d: Draw) -> Case:
    texts, encoding = _text(d), "latin1" if d.rarely() else d.pick("utf-8", "utf-8", "")
    d.known(PAST_NUL, encoding == "utf-8" and any(b"\0" in text for text in texts.flat))
    return d.call(texts, encoding=encoding)


@draws("UnicodeScript")
def script(d: Draw) -> Case:
    starts = [
        0,
        0x370,
        0x410,
        0x5D0,
        0x621,
        0x905,
        0xE01,
        0x3041,
        0x30A1,
        0x4E00,
        0xAC00,
        0xD800,
        0x1F600,
        0x10FFF0,
        -9,
    ]
    return d.call(array(d.rng().choice(starts, 12) + d.rng().integers(0, 100, 12), "int32"))


@draws("Substr", weight=2)
def substring(d: Draw) -> Case:
    shape, dtype = d.shape((0, 2), low=1, high=4), d.dtype()
    bounds = d.broadcastable(shape)
    texts = array(_text(d, d.pick(shape, d.broadcastable(shape))) + d.pick(b"a\xc3\xa9\xe6\x97\xa5b", b"xyz"), "string")
    reach = d.pick(3, 3, 5)
    positions, lengths = d.tensor(bounds, dtype, -reach, reach), d.tensor(bounds, dtype, d.pick(0, 0, -2), 9)
    return d.call(texts, positions, lengths, **d.attrs("unit"))


@draws("AsString", weight=3, golden=20)
def as_string(d: Draw) -> Case:
    dtype = d.dtype()
    attrs: dict[str, Any] = {"width": d.pick(-1, 0, 3, 12), "fill": "x" if d.rarely() else d.pick("", *" 0+-#")}
    if dtype.is_floating or dtype.is_complex or d.rarely():
        attrs |= {"precision": d.pick(-1, 0, 2, 9), **d.pick({}, {"scientific": True}, {"shortest": True})}
    return d.call(d.tensor(d.shape((0, 2), high=9), dtype, edge=True), **attrs)


def _number(d: Draw, dtype: Any) -> str:
    return d.pick(*_INTEGERS, *(_FRACTIONS if dtype.is_floating else [] if dtype.is_unsigned else ["-8"]))


@draws("StringToNumber", weight=3, golden=20)
def to_number(d: Draw) -> Case:
    dtype = d.dtype("out_type")
    texts = d.pick(*_ODD_NUMBERS) if d.flag(0.4) else [_number(d, dtype) for _ in range(d.dim(high=9))]
    return d.call(array(texts, "string"), out_type=dtype).exact()


@draws("StringFormat")
def string_format(d: Draw) -> Case:
    types = [*FLOATS, *INTS, tf.string, tf.bool]
    inputs = [d.tensor(d.shape((0, 3), high=9), d.pick(*types), edge=True) for _ in range(d.integer(0, 2))]
    mark = d.pick("%s", "{}")
    template = "a" + f"{mark}, " * (len(inputs) + d.rarely())
    ends = d.pick(3, 1, -1, 0)
    d.known(NO_BOOLS, any(each.dtype == bool and ends * each.size == 0 for each in inputs))
    return d.call(inputs, template=template, placeholder=mark, summarize=ends)


@draws("RegexReplace StaticRegexReplace RegexFullMatch StaticRegexFullMatch")
def regex(d: Draw) -> Case:
    pattern = (
        "(" if d.rarely() else d.pick("a", r"\s+", "(.)(.*)", "^", r"[!-/]", r"\pL*", "(?i)z|b+", "", r"(?s).*a.*")
    )
    settings = {"pattern": pattern, **({"rewrite": d.pick("", "_", r"<\0>", r"\2\1")} if "Replace" in d.op else {})}
    inputs = [] if d.op.startswith("Static") else settings.values()
    return d.call(_text(d), *inputs, **d.attrs("replace_global", **settings))


def _unicode_attrs(d: Draw) -> dict[str, Any]:
    names = ("errors", "replace_control_characters", "output_encoding")
    return d.attrs(*names, replacement_char=d.pick(0xFFFD, ord("?"), 0x1F600))


@draws("UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode", weight=3, golden=14)
def decode_unicode(d: Draw) -> Case:
    encoding = d.pick(
        "UTF-8", "utf8", "UTF-16-BE", "UTF-16-LE", "UTF-16", "UTF-32-BE", "UTF-32-LE", "latin1", "US-ASCII"
    )
    texts = _text(d)
    if d.flag(0.6):
        encoded = [text.decode(errors="ignore").encode(encoding, errors="ignore") for text in texts.flat]
        texts = array(encoded, "string").reshape(texts.shape)
    d.known(BYTE_ORDER_MARKS, encoding == "UTF-16" and (texts.size > 1 or b"\xff\xfe" in list(texts.flat)))
    return d.call(texts, input_encoding=encoding, **_unicode_attrs(d), **d.attrs("Tsplits"))


@draws("UnicodeEncode")
def encode_unicode(d: Draw) -> Case:
    splits = row_splits(d, d.dim(high=9), d.dtype("Tsplits"))
    codes = [*map(ord, _LETTERS), *([0xD800, 0x110000, -1, 0xFFFF, 0xFDD0, 0] * 2 if d.flag() else [])]
    values, attrs = array(d.rng().choice(codes, splits[-1] + d.rarely()), "int32"), _unicode_attrs(d)
    d.known(SURROGATES, attrs["errors"] == "ignore" and attrs["output_encoding"] != "UTF-8" and 0xD800 in values)
    return d.call(values, splits, **attrs)


@draws("DecodeCSV", weight=3, golden=16)
def decode_csv(d: Draw) -> Case:
    types = [d.pick(tf.string, tf.float32, tf.int32, tf.int64, tf.float64) for _ in range(d.integer(1, 4))]
    delimiter, shape = d.pick(",", ";"), d.shape((0, 2), high=3)

    def field(dtype: Any) -> str:
        text = d.pick("a", " b ", "NA", '"q"', '"x""y"', '"1,;2"', '""') if dtype == tf.string else _number(d, dtype)
        return d.pick('"', 'a"', '"a"b', "\n", "a\r", '"7"', ",") if d.rarely() else "" if d.flag(0.15) else text

    records = [delimiter.join(map(field, types)) for _ in range(math.prod(shape))]
    selected = sorted(d.permutation(len(types))[: d.integer(1, len(types))]) if d.flag(0.3) else []
    kept = [types[column] for column in selected] or types
    defaults = [d.tensor(d.pick([1], [], [1], [0]), dtype) for dtype in kept]
    attrs = {"field_delim": delimiter, "na_value": d.pick("", "NA"), "use_quote_delim": not d.flag(0.2)}
    return d.call(array(records, "string").reshape(shape), defaults, select_cols=selected, **attrs).exact()


@draws("DecodeRaw DecodePaddedRaw", weight=2)
def decode_raw(d: Draw) -> Case:
    dtype, shape, count = d.dtype("out_type"), d.shape((0, 2), high=9), d.dim(high=9)
    padded = d.op == "DecodePaddedRaw"
    rows = [d.tensor([d.dim(high=5) if padded else count], dtype).tobytes() for _ in range(math.prod(shape))]
    if rows and not padded and d.rarely():
        rows[0] += b"\0"
    length = [count * dtype.size + d.rarely()] if padded else []
    little = d.flag()
    if not little:
        word = dtype.real_dtype.size
        rows = [b"".join(row[at : at + word][::-1] for at in range(0, len(row), word)) for row in rows]
    return d.call(array(rows, "string").reshape(shape), *length, out_type=dtype, little_endian=little).exact()


@draws("DecodeCompressed")
def decompress(d: Draw) -> Case:
    method, texts = d.pick("ZLIB", "GZIP", ""), _text(d, [d.dim(high=4)], 20) * (2000 if d.large else 1)
    packed = [gzip.compress(text, mtime=0) if method == "GZIP" else zlib.compress(text) for text in texts]
    return d.call(array([b"not packed"] if d.rarely() else packed, "string"), compression_type=method)


@draws("DecodeBase64")
def decode_base64(d: Draw) -> Case:
    texts = [base64.urlsafe_b64encode(text).rstrip(d.pick(b"", b"=")) for text in _text(d, [d.dim(high=9)])]
    return d.call(array([d.pick("a", "ab=", "a+b/", "ab=c", "====", "abc\n")] if d.flag(0.2) else texts, "string"))


@draws("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong")
def hash_bucket(d: Draw) -> Case:
    key = [d.pick(0, 133, -1, 2**62 + 9) for _ in range(2 + d.rarely())]
    return d.call(_text(d, longest=d.pick(8, 30, 120)), **d.attrs(num_buckets=d.pick(2**63 - 1, 1000, 1), key=key))


@draws("Fingerprint")
def fingerprint(d: Draw) -> Case:
    dtype = d.pick(tf.string, tf.string, tf.float32, tf.int64, tf.uint8)
    # For rows without strings, TensorFlow leaves its output uninitialised.
    data = d.tensor(d.shape(0 if d.rarely() else (1, 3), low=int(dtype == tf.string)), dtype)
    return d.call(data, "md5" if d.rarely() else "farmhash64")


@draws("ShardedFilename ShardedFilespec", golden=3)
def sharded_name(d: Draw) -> Case:
    return d.call("a/b", *(d.pick(0, 12, 123456, -3) for _ in d.op_def.input_arg[1:]))


def _keys(d: Draw, shape: Sequence[int], dtype: str) -> np.ndarray:
    """From a small set, so that look-ups both hit and miss."""
    numbers = d.indices(shape, 200 if d.large else 8, "int64")
    return array(np.char.add("k", numbers.astype(str)) if dtype == "string" else numbers, dtype)


@draws("HashTable HashTableV2 AnonymousHashTable InitializeTable InitializeTableV2 LookupTableFind LookupTableFindV2")
def fixed_table(d: Draw) -> Case:
    version = "" if d.op in ("HashTable", "InitializeTable", "LookupTableFind") else "V2"
    g, key_type = d.graph(), d.pick("string", "int64", "int32")
    value_type = d.pick("int64", "string", "float32", "int32", "float64", "bool")
    maker = d.op if d.op.startswith("Anonymous") else f"HashTable{version}"
    table = g.op(maker, key_dtype=key_type, value_dtype=value_type)
    keys = _keys(d, [d.dim()], key_type)
    keys = keys if d.rarely() else np.unique(keys)
    values = d.tensor([len(keys) + d.rarely()], value_type)
    before = g.op(f"LookupTableSize{version}", table)
    times = 0 if d.rarely() else d.pick(1, 1, 2)
    d.known(SAME_CONTENT, times > 1 and len(set(keys)) < len(keys))
    for _ in range(times):
        g.op(d.pick("InitializeTable", "LookupTableImport") + version, table, keys, values)
    found = g.op(f"LookupTableFind{version}", table, _keys(d, d.shape((0, 3)), key_type), d.tensor([], value_type))
    return g.fetch(before, found, g.op(f"LookupTableSize{version}", table)).exact()


_MUTABLE = ("MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable")
_WRITES = ("LookupTableInsert", "LookupTableImport", "LookupTableSize", "LookupTableExport")


@draws(
    [name for table in _MUTABLE for name in (f"{table}V2", f"Anonymous{table}")],
    [*_MUTABLE[:2], *_WRITES, *(f"{op}V2" for op in _WRITES), "LookupTableRemoveV2"],
    golden=5,
    golden_bytes=3000,
)
def mutable_table(d: Draw) -> Case:
    version = "V2" if d.op.endswith("V2") or d.op.startswith("Anonymous") else ""
    maker = d.op if "Mutable" in d.op else d.pick(*_MUTABLE[: 3 if version else 2]) + version
    g, key_type, value_type = (
        d.graph(),
        d.pick("string", "int64", "int32"),
        d.pick("float32", "int64", "int32", "string"),
    )
    dense = "Dense" in maker
    key_shape = d.pick([], [2]) if dense else []
    value_shape = [d.integer(1, 3)] if "Tensors" in maker or (dense and d.flag()) else []
    reserved = [array(np.full(key_shape, mark if key_type != "string" else str(mark)), key_type) for mark in (-1, -2)]
    attrs: dict[str, Any] = {"key_dtype": key_type, "value_dtype": value_type}
    attrs |= {"value_shape": value_shape} if dense or value_shape else {}
    attrs |= {"initial_num_buckets": 8} if dense else {}

    def make() -> Any:
        return g.op(maker, *(reserved if dense else []), **attrs)

    table, results = make(), []
    for _ in range(d.integer(1, 4)):
        count = d.dim(1)
        keys = reserved[0][None] if d.rarely() else _keys(d, [count, *key_shape], key_type)
        step = d.pick("Insert", "Insert" if dense else "Import", "Remove" if version else "Insert")
        values = [] if step == "Remove" else [d.tensor([len(keys) + d.rarely(), *value_shape], value_type)]
        g.op(f"LookupTable{step}{version}", table, keys, *values)
        results.append(g.op(f"LookupTableSize{version}", table))
    if "Export" in d.op or d.flag(0.3):
        entries = g.op(f"LookupTableExport{version}", table, Tkeys=key_type, Tvalues=value_type)
        if d.flag(0.1):
            d.known(EXPORT_ORDER)
            results += entries
        table = make()
        g.op(f"LookupTableImport{version}", table, *entries)
    batch = [d.dim(1)] if dense or not version else d.shape((0, 2), low=1)
    fallback = d.tensor([*d.pick([], batch), *value_shape] if version and not dense else value_shape, value_type)
    found = g.op(f"LookupTableFind{version}", table, _keys(d, [*batch, *key_shape], key_type), fallback)
    return g.fetch(results, found).exact()
