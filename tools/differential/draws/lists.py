"""TensorArrays, TensorLists, stacks and optionals: short programs that end in, or pass through, the op drawn."""

from __future__ import annotations

from typing import Any

import numpy as np

from tools.differential.draws import Case, Difference, Draw, DType, Output, Shape, array, draws
from tools.differential.draws._slices import disturbed, row_indices

UNSET_STRINGS = Difference(
    "TensorArrayReadV3 TensorArrayGatherV3 TensorArrayConcatV3",
    "An element that was never written reads as empty strings, as it reads as zeros for numbers; TensorFlow refuses.",
)
UNEQUAL_GATHER = Difference(
    "TensorArrayGatherV3", "Elements of unequal shapes are refused even if the first is empty, which TensorFlow allows."
)
UNSET_IN_CONCAT = Difference(
    "TensorListConcat",
    "It takes elements that were never set, and an unknown element shape, wherever the other elements or the list "
    "tell the shape; TensorFlow mostly refuses them.",
)
GAPS = Difference(
    "TensorListScatterIntoExistingList",
    "Positions that the scatter passes over stay unset; TensorFlow fills them with empty float tensors.",
)
ARRAY_STEPS = ("Write", "Scatter", "Split", "Read", "Gather", "Concat", "Size", "Close")
LIST_MAKERS = ("Reserve", "Empty", "FromTensor", "Scatter", "ScatterV2", "Split")
LIST_WRITERS = ("SetItem", "PushBack", "PopBack", "Resize", "ScatterIntoExistingList", "ConcatLists")
LIST_READERS = ("Stack", "GetItem", "Gather", "Length", "ElementShape", "Concat", "ConcatV2")


def _dtype(d: Draw, *also: str) -> DType:
    return d.dtype(op="Pack", among=["float32", "int32", "int64", "float16", "complex64", "bool", *also])


def _partial(d: Draw, shape: Shape) -> Shape | None:
    return d.pick(shape, shape, None, [-1 if d.flag() else size for size in shape])


class _ArrayProgram:
    def __init__(self, d: Draw) -> None:
        self.d, self.g, self.dtype = d, d.graph(), _dtype(d)
        self.shape, self.size = d.shape((0 if d.flag(0.3) else 1, 2), high=3), d.integer(0, 4)

        self.unwritten = d.permutation(self.size)
        self.fetches: list[Output] = []
        attrs = {"dtype": self.dtype, "element_shape": _partial(d, self.shape), "dynamic_size": d.flag()}
        attrs["clear_after_read"] = d.flag(0.2)
        size = d.integer(0, self.size) if attrs["dynamic_size"] else self.size - d.rarely()
        self.handle, self.flow = self.g.TensorArrayV3(size, identical_element_shapes=d.flag(), **attrs)

    def op(self, step: str, *inputs: Any, **attrs: Any) -> Any:
        return self.g.op(f"TensorArray{step}V3", self.handle, *inputs, self.flow, **attrs)

    def value(self, *leading: int) -> np.ndarray:
        return self.d.tensor([*leading, *disturbed(self.d, self.shape)], self.dtype)

    def write(self, step: str) -> None:
        d = self.d
        if step == "Split" and self.shape and len(self.unwritten) == self.size:
            lengths = [self.shape[0] if 0 in self.shape or d.flag(0.9) else d.integer(1, 3) for _ in range(self.size)]
            rows = d.tensor([sum(lengths) + d.rarely(), *self.shape[1:]], self.dtype)
            self.flow, self.unwritten = self.op(step, rows, array(lengths, "int64")), []
        elif step == "Write" and (self.unwritten or d.rarely()):
            self.flow = self.op(step, self.unwritten.pop() if self.unwritten else 0, self.value())
        elif step == "Scatter":
            count = len(self.unwritten) if d.flag(0.8) else d.integer(0, len(self.unwritten))
            self.flow = self.op(step, [self.unwritten.pop() for _ in range(count)], self.value(count))

    def read(self, step: str) -> None:
        d = self.d
        if step == "Read" and (self.size or d.rarely()):
            self.fetches.append(self.op(step, row_indices(d, [], self.size, "int32"), dtype=self.dtype))
        elif step == "Gather":
            indices = d.permutation(self.size)[d.integer(0, 1) :]
            self.fetches.append(self.op(step, indices, dtype=self.dtype, element_shape=_partial(d, self.shape)))
        elif step == "Concat":
            self.fetches += self.op(step, dtype=self.dtype, element_shape_except0=_partial(d, self.shape[1:]))
        self.fetches.append(self.op("Size"))


@draws(" ".join(f"TensorArray{step}V3" for step in ("", *ARRAY_STEPS)), weight=2)
def tensor_array(d: Draw) -> Case:
    program, step = _ArrayProgram(d), d.op[len("TensorArray") : -2]
    program.write(step if step in ARRAY_STEPS[:3] else d.pick(*ARRAY_STEPS[:3]))
    program.write("Scatter")
    program.read(step if step in ARRAY_STEPS[3:6] else d.pick("Gather", "Read"))
    if d.flag(0.3):
        program.read("Read")
    if step == "Close":
        closed = program.g.TensorArrayCloseV3(program.handle)
        program.fetches.append(program.op("Size") if d.flag(0.2) else program.g.Identity(1, after=[closed]))
    return program.g.fetch(program.fetches).exact()


@draws("TensorArrayGradV3 TensorArrayGradWithShape")
def tensor_array_gradient(d: Draw) -> Case:
    g, shape, size, dtype = d.graph(), d.shape((0, 2), high=3), d.integer(1, 3), d.pick("float32", "int64")
    forward, flow = g.TensorArrayV3(size, dtype=dtype, element_shape=_partial(d, shape), dynamic_size=d.flag())
    flow = g.TensorArrayScatterV3(forward, list(range(size)), d.tensor([size, *shape], dtype), flow)
    leading = d.shape((0, 1), low=1, high=2) if d.op.endswith("Shape") else []
    for _ in range(d.integer(1, 4)):
        handle, flow = g.op(d.op, forward, flow, *[leading] * d.op.endswith("Shape"), source=d.pick("a", "a", "b"))
        value = d.tensor(disturbed(d, leading + shape), dtype)
        flow = g.TensorArrayWriteV3(handle, d.integer(0, size - 1 + d.rarely()), value, flow)
    return g.fetch(g.TensorArrayGatherV3(handle, list(range(size)), flow, dtype=dtype))


class _ListProgram:
    def __init__(self, d: Draw, maker: str) -> None:
        self.d, self.g, self.dtype = d, d.graph(), _dtype(d, "string")
        self.shape = d.shape((maker == "Split" or "Concat" in d.op, 2), high=3)
        self.declared = _partial(d, self.shape)
        self.size = 0 if maker == "Empty" else d.integer(0, 3)
        self.fetches: list[Output] = []
        self.handle = self.make(maker)

    def element_shape(self, shape: Shape | None) -> np.ndarray:
        return array(-1 if shape is None else shape, "int32")

    def asked_shape(self) -> np.ndarray:
        return self.element_shape(_partial(self.d, self.shape))

    def value(self, *leading: int) -> np.ndarray:
        return self.d.tensor([*leading, *self.shape], self.dtype)

    def make(self, maker: str) -> Output:
        d, g, size, shape = self.d, self.g, self.size, self.element_shape(self.declared)
        shape = array(shape, d.pick("int32", "int64"))
        if maker == "Empty":
            return g.EmptyTensorList(shape, d.pick(-1, -1, 9, 1), element_dtype=self.dtype)
        if maker == "Reserve":
            return g.TensorListReserve(shape, size - 4 * d.rarely(), element_dtype=self.dtype)
        if maker == "FromTensor":
            return g.TensorListFromTensor(self.value(size), shape)
        if maker == "Split":
            rows = d.tensor([size * self.shape[0] + d.rarely(), *self.shape[1:]], self.dtype)
            return g.TensorListSplit(rows, shape, array([self.shape[0]] * size, "int64"))
        indices = [index for index in d.permutation(size) if index == size - 1 or d.flag(0.8)]
        limit = [d.pick(-1, size - d.rarely())] * (maker == "ScatterV2")
        return g.op(f"TensorList{maker}", self.value(len(indices)), indices, shape, *limit)

    def write(self, step: str) -> None:
        d, g, handle = self.d, self.g, self.handle
        item = d.tensor(disturbed(d, self.shape), self.dtype)
        if step == "SetItem":
            grows = not self.size or d.flag(0.3)
            index = d.integer(0, self.size - 1 + 2 * (grows or d.rarely()))
            self.handle = g.TensorListSetItem(handle, index, item, resize_if_index_out_of_bounds=grows)
            self.size = max(self.size, index + 1)
        elif step == "PushBack":
            self.handle, self.size = g.TensorListPushBack(handle, item), self.size + 1
        elif step == "PopBack" and (self.size or d.rarely()):
            self.handle, popped = g.TensorListPopBack(handle, self.asked_shape(), element_dtype=self.dtype)
            self.fetches.append(popped)
            self.size = max(self.size - 1, 0)
        elif step == "Resize":
            self.size = d.integer(0, 4)
            self.handle = g.TensorListResize(handle, -1 if d.rarely() else self.size)
        elif step == "ScatterIntoExistingList":
            # No gaps, which TensorFlow fills with empty float tensors by mistake.
            indices = [d.integer(0, self.size), *range(self.size, self.size + d.integer(0, 2))]
            self.handle = g.TensorListScatterIntoExistingList(handle, self.value(len(indices)), indices)
            self.size = max(self.size, max(indices) + 1)
        elif step == "ConcatLists":
            other = g.TensorListFromTensor(self.value(self.size), self.element_shape(self.declared))
            self.handle = g.TensorListConcatLists(handle, d.pick(other, handle), element_dtype=self.dtype)
            self.size *= 2

    def read(self, step: str) -> None:
        d, op, typed = self.d, f"TensorList{step}", {"element_dtype": self.dtype}
        arguments: dict[str, tuple[list[Any], dict[str, Any]]] = {
            "Stack": ([self.asked_shape()], {**typed, "num_elements": d.pick(-1, self.size + d.rarely())}),
            "GetItem": ([row_indices(d, [], self.size, "int32"), self.asked_shape()], typed),
            "Gather": ([row_indices(d, [d.integer(0, self.size)], self.size, "int32"), self.asked_shape()], typed),
            "Length": ([], {}),
            "ElementShape": ([], {"shape_type": d.pick("int32", "int64")}),
            "Concat": ([], {**typed, "element_shape": d.pick(self.shape, [-1, *self.shape[1:]])}),
            "ConcatV2": ([self.asked_shape(), array(self.shape[:1] * self.size, "int64")], typed),
        }
        inputs, attrs = arguments[step]
        self.fetches.append(self.g.op(op, self.handle, *inputs, **attrs))


@draws(" ".join(f"TensorList{step}" for step in (*LIST_MAKERS, *LIST_WRITERS, *LIST_READERS) if step != "Empty"))
@draws("EmptyTensorList")
def tensor_list(d: Draw) -> Case:
    step = d.op.replace("TensorList", "")
    # TensorFlow's first TensorListConcat mostly refuses elements that were never set.
    makers = ("FromTensor", "Split", "Empty") if step == "Concat" else LIST_MAKERS
    writers = ("PushBack", "PopBack", "ConcatLists") if step == "Concat" else LIST_WRITERS
    program = _ListProgram(d, step if step in LIST_MAKERS else d.pick(*makers))
    if d.flag(0.3):
        program.read("Stack")  # The list is a value, so the writes below must not show here.
    for writer in [d.pick(*writers) for _ in range(d.integer(0, 2))] + [step] * (step in LIST_WRITERS):
        program.write(writer)
    if step == "GetItem" and not program.size:
        program.write("PushBack")
    program.read(step if step in LIST_READERS else "Stack")
    return program.g.fetch(program.fetches).exact()


@draws("TensorListPushBackBatch")
def push_back_batch(d: Draw) -> Case:
    program, count = _ListProgram(d, "FromTensor"), d.integer(1, 3)
    g = program.g
    batch = g.TensorListPushBackBatch(g.Pack([program.handle] * count), program.value(count + d.rarely()))
    lists = [program.handle, *g.Unpack(batch, num=count)]
    return g.fetch([g.TensorListStack(each, program.shape, element_dtype=program.dtype) for each in lists]).exact()


@draws("VariantArithmetic")
def zeros_and_sums_of_lists(d: Draw) -> Case:
    g, shape, size = d.graph(), d.shape((0, 2), high=3), d.integer(0, 3)
    terms = [g.TensorListFromTensor(d.tensor([size + d.rarely(), *shape]), shape) for _ in range(2)]
    terms += [g.ZerosLike(terms[0]), g.TensorListReserve(shape, size, element_dtype="float32")]
    total = g.AddN([d.pick(*terms) for _ in range(d.integer(1, 3))])
    return g.fetch([g.TensorListStack(each, shape, element_dtype="float32") for each in (total, terms[0])])


@draws("Stack StackPush StackPop StackClose StackV2 StackPushV2 StackPopV2 StackCloseV2", golden=4)
def stack(d: Draw) -> Case:
    g, dtype, count = d.graph(), _dtype(d), d.integer(1, 3)
    v2 = "V2" * d.op.endswith("V2")
    handle = g.StackV2(d.pick(-1, count - d.rarely()), elem_type=dtype) if v2 else g.Stack(elem_type=dtype)
    pushed = [g.op(f"StackPush{v2}", handle, d.tensor(d.shape((0, 2)), dtype)) for _ in range(count)]
    closed = [g.op(f"StackClose{v2}", handle)] if d.rarely() else []
    popped = [g.op(f"StackPop{v2}", handle, elem_type=dtype) for _ in range(count + d.rarely())]
    closed += [g.op(d.op, handle)] if "Close" in d.op else []
    return g.fetch(g.Identity(pushed[0], after=closed), popped).exact()


@draws("OptionalNone OptionalFromValue OptionalHasValue OptionalGetValue", golden=4)
def optional(d: Draw) -> Case:
    g = d.graph()
    values = [g.input(d.tensor(d.shape((0, 2)), d.pick("float32", "int32"))) for _ in range(d.integer(1, 3))]
    is_empty = d.op == "OptionalNone" or d.rarely()
    held = g.OptionalNone() if is_empty else g.OptionalFromValue(values)
    held = d.pick(held, held, g.ZerosLike(held), g.AddN([held, held]))
    if is_empty and d.flag(0.8):
        return g.fetch(g.OptionalHasValue(held))
    got = g.OptionalGetValue(held, output_types=[each.dtype for each in values], output_shapes=[None] * len(values))
    return g.fetch(g.OptionalHasValue(held), got)


@draws("FakeParam", golden=4)
def fake_param(d: Draw) -> Case:
    g = d.graph()
    return g.fetch(g.Shape(g.FakeParam(dtype=_dtype(d), shape=_partial(d, d.shape()))))
