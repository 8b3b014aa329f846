"""Variables, and the ops that check and print."""

from __future__ import annotations

from typing import Any

import numpy as np

from tools.differential.draws import INTS, Case, Draw, DType, Graph, Output, Shape, array, draws
from tools.differential.draws._slices import bad_indices_policy, disturbed, index_tuples, row_indices, strided_slice


class _Variable:
    """A resource variable or a reference variable, whichever the op drawn takes."""

    def __init__(self, d: Draw, shape: Shape, dtype: DType | str) -> None:
        self.g: Graph = d.graph()
        self.dtype, self.is_ref = dtype, bool(d.op_def.input_arg) and d.op_def.input_arg[0].is_ref
        make = self.g.VariableV2 if self.is_ref else self.g.VarHandleOp
        self.handle: Output = make(dtype=dtype, shape=shape, shared_name=d.pick("", "v"), container=d.pick("", "c"))
        self.before: list[Output] = []
        if not d.rarely():
            (self.g.Assign if self.is_ref else self.g.AssignVariableOp)(self.handle, d.tensor(shape, dtype))
            self.before = [self.read()] if not self.is_ref and d.flag() else []

    def read(self) -> Output:
        return self.g.ReadVariableOp(self.handle, dtype=self.dtype)

    def after(self, op: str, *inputs: Any, **attrs: Any) -> Case:
        """Runs the op on the variable. A value that was read before it must not change."""
        result = self.g.op(op, self.handle, *inputs, **attrs)
        return self.g.fetch(result, [] if self.is_ref else self.read(), self.before)


def _dtype(d: Draw) -> DType:
    return d.dtype("dtype" if d.has("dtype") else "T")


@draws("VarHandleOp ReadVariableOp AssignVariableOp", golden=6)
def assign(d: Draw) -> Case:
    shape, dtype = d.shape(), d.dtype("dtype", op="AssignVariableOp")
    value = d.tensor(d.shape() if d.flag(0.3) else shape, dtype)
    return _Variable(d, shape, dtype).after("AssignVariableOp", value, validate_shape=d.flag(0.3)).exact()


@draws("VariableV2 Assign IsVariableInitialized", golden=6)
def assign_reference(d: Draw) -> Case:
    g, shape, dtype = d.graph(), d.shape(low=1), d.dtype(op="Assign")
    variable = g.VariableV2(dtype=dtype, shape=shape)
    before = g.IsVariableInitialized(variable)
    assigned = g.Assign(variable, d.tensor(shape, dtype))
    assigned = g.Assign(assigned, d.tensor(d.shape(low=1) if d.flag(0.3) else shape, dtype), validate_shape=d.flag())
    return g.fetch(before, assigned, g.IsVariableInitialized(variable)).exact()


@draws("AssignAddVariableOp AssignSubVariableOp AssignAdd AssignSub", golden=6)
def assign_arithmetic(d: Draw) -> Case:
    shape, dtype = d.shape(low=1), _dtype(d)
    return _Variable(d, shape, dtype).after(d.op, d.tensor(disturbed(d, shape), dtype, edge=True))


@draws("VariableShape DisableCopyOnRead", golden=4)
def inspect(d: Draw) -> Case:
    return _Variable(d, d.shape(), "float32").after(d.op, **d.attrs("out_type"))


@draws("VarIsInitializedOp DestroyResourceOp", golden=4)
def destroy(d: Draw) -> Case:
    variable = _Variable(d, d.shape(), "float32")
    g, handle = variable.g, variable.handle
    before = g.VarIsInitializedOp(handle)
    for _ in range(d.integer(d.op == "DestroyResourceOp", 2)):
        g.DestroyResourceOp(handle, ignore_lookup_error=d.flag(0.7))
    return g.fetch(before, g.VarIsInitializedOp(handle))


@draws("ResourceGather")
def gather(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4), low=1), _dtype(d)
    batch_dims = d.integer(0, len(shape) - 1) if d.flag(0.4) else 0
    outer = shape[:batch_dims] + d.shape((0, 2), high=3 if d.small else 7)
    # With batch_dims, TensorFlow lets an index run over into the next batch.
    indices = d.indices(outer, shape[batch_dims]) if batch_dims else row_indices(d, outer, shape[0])
    return _Variable(d, shape, dtype).after(d.op, indices, dtype=dtype, batch_dims=batch_dims).exact()


@draws("ResourceGatherNd", golden=6)
def gather_nd(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4)), _dtype(d)
    indices, _ = index_tuples(d, shape, d.dtype("Tindices"), least_depth=0)
    return _Variable(d, shape, dtype).after(d.op, indices, dtype=dtype).exact()


ND_SCATTERS = ("Update", "Add", "Sub", "Min", "Max")
SCATTERS = (*ND_SCATTERS, "Mul", "Div")


@draws(" ".join(f"{kind}Scatter{how}" for kind in ("Resource", "") for how in SCATTERS), golden=5)
def scatter(d: Draw) -> Case:
    shape, dtype, outer = d.shape((1, 3), low=1), _dtype(d), d.shape((0, 2), high=3)
    updates = d.tensor([] if d.flag(0.2) else outer + shape[1:], dtype)
    if d.op.endswith("Div") and not (d.op.startswith("Resource") and dtype in INTS and d.rarely()):
        updates = array(np.where(updates == 0, 2, updates), dtype)
    return _Variable(d, shape, dtype).after(d.op, row_indices(d, outer, shape[0]), updates)


@draws([f"{kind}ScatterNd{how}" for kind in ("Resource", "") for how in ND_SCATTERS], golden=5)
def scatter_nd(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4), low=1), _dtype(d)
    indices, selected = index_tuples(d, shape, d.dtype("Tindices"))
    updates = d.tensor(disturbed(d, selected), dtype)
    return _Variable(d, shape, dtype).after(d.op, indices, updates, **bad_indices_policy(d))


@draws("ResourceStridedSliceAssign StridedSliceAssign")
def slice_assign(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4), low=1), _dtype(d)
    bounds, masks, sliced = strided_slice(d, shape)
    value = d.tensor(d.broadcastable(sliced) if d.flag(0.3) else sliced, dtype)
    return _Variable(d, shape, dtype).after(d.op, *bounds, value, **masks).exact()


@draws("ResourceCountUpTo CountUpTo", golden=6)
def count_up_to(d: Draw) -> Case:
    dtype = _dtype(d)
    return _Variable(d, disturbed(d, []), dtype).after(d.op, limit=d.integer(0, 80), T=dtype)


@draws("Assert Print PrintV2", golden=4)
def report(d: Draw) -> Case:
    g = d.graph()
    data = [g.input(d.tensor(None, d.dtype(op="Print"))) for _ in range(d.integer(1, 2))]
    if d.op == "Print":
        return g.fetch(g.Print(data[0], data, message="seen", first_n=d.integer(-1, 1), summarize=d.integer(-1, 4)))
    node = g.PrintV2("seen") if d.op == "PrintV2" else g.Assert(d.flag(0.7), data, summarize=d.integer(-1, 4))
    return g.fetch(g.Identity(data[0], after=[node]))


@draws("CheckNumerics CheckNumericsV2", golden=6)
def check_numerics(d: Draw) -> Case:
    return d.call(d.tensor(None, d.dtype(), edge=True), message="checked").exact()


@draws("Timestamp", golden=1)
def timestamp(d: Draw) -> Case:
    g = d.graph()
    return g.fetch(g.Greater(g.Timestamp(), array(d.pick(1.6e9, 1e11), "float64")))
