"""Folds the OpDefs that the releases have for one op into as few signatures as possible."""

import copy
from typing import Any, Dict, List


def args_fit(new: Any, old: Any) -> bool:
    same_form = all(getattr(new, field) == getattr(old, field) for field in ("number_attr", "type_list_attr", "is_ref"))
    became_polymorphic = bool(new.type_attr) and not old.type_attr
    return same_form and (became_polymorphic or (new.type, new.type_attr) == (old.type, old.type_attr))


def can_do_without(op: Any, attr: Any) -> bool:
    """Whether a node may lack the attr: it has a default, or the inputs tell it."""
    told = any(attr.name in (arg.type_attr, arg.number_attr, arg.type_list_attr) for arg in op.input_arg)
    return told or attr.HasField("default_value")


def can_merge(new: Any, old: Any) -> bool:
    for new_args, old_args in ((new.input_arg, old.input_arg), (new.output_arg, old.output_arg)):
        if len(new_args) != len(old_args) or not all(map(args_fit, new_args, old_args)):
            return False
    for op, other in ((new, old), (old, new)):
        other_types = {attr.name: attr.type for attr in other.attr}
        for attr in op.attr:
            if other_types.get(attr.name) != attr.type and (attr.name in other_types or not can_do_without(op, attr)):
                return False
    return True


def widen(new: Any, old: Any) -> None:
    if not old.HasField("allowed_values"):
        new.ClearField("allowed_values")
    elif new.HasField("allowed_values"):
        new.allowed_values.MergeFrom(old.allowed_values)
    new.has_minimum = new.has_minimum and old.has_minimum
    new.minimum = min(new.minimum, old.minimum)
    if old.HasField("default_value") and not new.HasField("default_value"):
        new.default_value.CopyFrom(old.default_value)


class Signature:
    """A merged OpDef, with the releases that have it and each of its attrs, newest first."""

    def __init__(self, op: Any, release: str) -> None:
        self.op = copy.deepcopy(op)
        self.releases = [release]
        self.attr_releases: Dict[str, List[str]] = {attr.name: [release] for attr in op.attr}

    def absorb(self, old: Any, release: str) -> None:
        self.releases.append(release)
        self.op.is_stateful |= old.is_stateful
        known = {attr.name: attr for attr in self.op.attr}
        for attr in old.attr:
            self.attr_releases.setdefault(attr.name, []).append(release)
            if attr.name in known:
                widen(known[attr.name], attr)
            else:
                self.op.attr.append(attr)


def add_older(signatures: List[Signature], op: Any, release: str) -> None:
    """Releases must come newest first, so that the newest names and defaults stay."""
    for signature in signatures:
        if can_merge(signature.op, op):
            signature.absorb(op, release)
            return
    signatures.append(Signature(op, release))
