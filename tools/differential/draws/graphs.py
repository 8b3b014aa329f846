"""Graph structure: sources, plumbing, control flow, and networks that the optimiser rewrites."""

from __future__ import annotations

from tools.differential.draws import Case, Draw, draws


@draws("Identity", golden=3)
def identity(d: Draw) -> Case:
    return d.call(d.tensor(d.shape(), d.dtype(), edge=True)).exact()


@draws("IdentityN", golden=3)
def identity_n(d: Draw) -> Case:
    return d.call([d.tensor(d.shape(), d.dtype(), edge=True) for _ in range(d.integer(1, 3))]).exact()
