"""Small graphs as text."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "tests/data/models"
DETECTOR = ROOT / "examples/detect"


def node(name, op, *inputs, **attrs):
    parts = [f"input: '{each}'" for each in inputs]
    parts += [f"attr {{ key: '{key}' value {{ {value} }} }}" for key, value in attrs.items()]
    return f"node {{ name: '{name}' op: '{op}' {' '.join(parts)} }}\n"


def placeholder(name, dtype="FLOAT", shape=None):
    dims = "unknown_rank: true" if shape is None else " ".join(f"dim {{ size: {size} }}" for size in shape)
    return node(name, "Placeholder", dtype=f"type: DT_{dtype}", shape=f"shape {{ {dims} }}")


def graph(*nodes):
    return ("".join(nodes) + "versions { producer: 27 }").encode()


def unary(op, dtype="FLOAT", shape=None, **attrs):
    return graph(placeholder("x", dtype, shape), node("y", op, "x", **attrs))


# It never ends if "x" is true.
ENDLESS = graph(
    placeholder("x", "BOOL"),
    node("enter", "Enter", "x", frame_name="s: 'loop'"),
    node("merge", "Merge", "enter", "next", T="type: DT_BOOL", N="i: 2"),
    node("condition", "LoopCond", "merge"),
    node("fork", "Switch", "merge", "condition"),
    node("next", "NextIteration", "fork:1"),
    node("y", "Exit", "fork"),
)
