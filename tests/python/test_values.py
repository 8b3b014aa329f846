"""Feeds and results."""

import gc

import numpy as np
import pytest
import tfmini
from graphs import MODELS, graph, node, placeholder, unary

TYPES = {"float16": "HALF", "float32": "FLOAT", "float64": "DOUBLE", "bool": "BOOL"}
TYPES |= {name: name.upper() for name in ["complex64", "complex128", "int8", "int16", "int32", "int64"]}
TYPES |= {f"uint{bits}": f"UINT{bits}" for bits in [8, 16, 32, 64]}


def through(value, dtype="FLOAT"):
    return tfmini.Session(unary("Identity", dtype)).run("y", {"x": value})


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_each_type_keeps_its_values(name, shape):
    x = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(name)
    y = through(x, TYPES[name])
    assert (y.dtype, y.shape, y.tolist()) == (x.dtype, shape, x.tolist())
    assert isinstance(y, np.generic) == (shape == ())


def test_any_layout_gives_the_same_values():
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    unaligned = np.frombuffer(b" " + x.tobytes(), np.float32, offset=1).reshape(3, 4)
    for feed in [x.T, x[::-1, ::2], x.astype(">f4"), unaligned, np.broadcast_to(x[0], (3, 4)), x.astype(object)]:
        assert through(feed).tolist() == feed.tolist()
    assert through(OnlyDlpack(x.T)).tolist() == x.T.tolist()


def test_a_feed_is_converted_only_where_it_fits():
    assert through([1, 2.5]).tolist() == [1, 2.5]
    for value, dtype, word in [
        (300, "UINT8", "300"),
        (0.5, "INT32", "0.5"),
        ("text", "FLOAT", "string"),
        ([[1], [2, 3]], "FLOAT", "no array"),
        (None, "FLOAT", "NoneType"),
        (np.datetime64("2020"), "FLOAT", "datetime64"),
    ]:
        with pytest.raises(tfmini.Error, match=word):
            through(value, dtype)


def test_strings_come_back_as_bytes():
    assert through(b"a\0\xff\0", "STRING") == b"a\0\xff\0"
    assert through([["é", b"b\0"]], "STRING").tolist() == [["é".encode(), b"b\0"]]
    assert through(np.array(["a", "bc"]), "STRING").tolist() == [b"a", b"bc"]
    assert through([], "STRING").shape == (0,)


def test_types_that_numpy_lacks_are_widened():
    session = tfmini.Session(MODELS / "constants.pb")
    for name, expected in np.load(MODELS / "constants.npz").items():
        if expected.dtype.kind != "S":
            np.testing.assert_array_equal(session.run(name), expected, strict=True)


def peak_bytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack])
def test_a_feed_is_not_copied(wrap):
    x = np.zeros(1 << 29, np.float32)  # Its pages take no memory until they are written.
    before = peak_bytes()
    assert tfmini.Session(unary("Size"), device="cpu").run("y", {"x": wrap(x)}) == x.size
    assert peak_bytes() - before < x.nbytes // 8


def test_a_result_wraps_the_librarys_memory_and_outlives_its_session():
    with tfmini.Session(unary("Neg")) as session:
        first = session.run("y", {"x": [1, 2]})
        session.run("y", {"x": [3, 4]})
    del session
    gc.collect()
    assert first.tolist() == [-1, -2]
    assert not first.flags.owndata and first.flags.writeable
    assert np.shares_memory(first, np.from_dlpack(first))


def test_changing_a_result_changes_nothing_else():
    constant = node("c", "Const", value="tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1 } } float_val: 5 }")
    session = tfmini.Session(graph(placeholder("x"), node("y", "Identity", "x"), constant))
    x = np.ones(1, np.float32)
    y, c, again = session.run(["y", "c", "c"], {"x": x})
    y += 1
    c += 1
    assert (x[0], again[0], session.run("c")[0]) == (1, 5, 5)
