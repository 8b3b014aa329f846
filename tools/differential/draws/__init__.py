"""One module for each family of ops, and everything that such a module imports from the framework."""

from tools.differential.case import Case
from tools.differential.differences import Difference
from tools.differential.draw import Draw, Shape
from tools.differential.graph import Graph, Output
from tools.differential.registry import draws
from tools.differential.tensors import COMPLEX, FLOATS, INDICES, INTS, QUANTIZED, SIGNED, UNSIGNED, DType, array

__all__ = [
    "COMPLEX",
    "FLOATS",
    "INDICES",
    "INTS",
    "QUANTIZED",
    "SIGNED",
    "UNSIGNED",
    "Case",
    "DType",
    "Difference",
    "Draw",
    "Graph",
    "Output",
    "Shape",
    "array",
    "draws",
]
