"""Writes registry/opdefs/op_table.txt from six TensorFlow releases. Run it with the newest, from the repository root:

    python -m tools.op_table FOLDER

FOLDER holds an environment for each older release, named tf11, tf13, tf15, tf110 and tf114. Those that are missing
are installed from conda-forge with micromamba.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, List

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2

from tools.op_table.history import Signature, add_older
from tools.op_table.spec import arg_spec, attr_spec

NEWEST = "2.19"
OLDER = {
    "1.14": ["python=3.7", "numpy<1.17", "protobuf<3.21", "tensorflow=1.14"],
    "1.10": ["python=3.6", "absl-py<0.10", "tensorflow=1.10"],
    "1.5": ["python=3.6", "absl-py<0.10", "tensorflow=1.5.1"],
    "1.3": ["python=3.6", "absl-py<0.10", "tensorflow=1.3"],
    "1.1": ["python=3.6", "absl-py<0.10", "tensorflow=1.1"],
}
RELEASES = [NEWEST, *OLDER]
HERE = Path(__file__).parent
TABLE = HERE.parent.parent / "registry" / "opdefs" / "op_table.txt"

# The ops of TensorFlow's own unit tests, which its packages register too.
TEST_OPS = re.compile(
    r"A|B|Attr(?!ibute).*|Binary|ComplexStruct|ConstructionFails|CopyOp|DefaultAttrs|DevicePlacementOp|Foo\d"
    r"|DtypeWithDefaultOp|FiveFloatOutputs|Float(Input|Output).*|Func(List)?Attr|GetDeadline|GraphDefVersion"
    r"|InPolymorphicTwice|Int(64)?(Attr|Input|Output).*|IsResourceHandleRefCounting|IsTensorFloat32Enabled"
    r"|KernelLabel.*|ListInput|ListOutput|MakeWeakResourceHandle|MixedStruct|N(In|Ints|Polymorphic)([A-Z].*)?"
    r"|Namespace>.*|None|Old|OpWith.*|OutT|OutTypeList.*|Polymorphic.*|Ref(In|Out|(Input|Output).*)"
    r"|RequiresOlderGraphVersion|Reserved(Attr|Input)|Resource(Create|Initialized|Using)Op|Restrict|Simple(Struct)?"
    r"|Sleep(Identity)?Op|StringListAttr|StubResourceHandleOp|Test(Attr|StringOutput)|Two(Float|Int|Refs).*"
    r"|TypeList.*|Unary"
)


def interpreter(folder: Path, release: str) -> Path:
    if release == NEWEST:
        return Path(sys.executable)
    prefix = folder / ("tf" + release.replace(".", ""))
    if not prefix.exists():
        subprocess.run(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *OLDER[release]], check=True)
    return prefix / "bin" / "python"


def registered_ops(python: Path) -> List[Any]:
    with tempfile.NamedTemporaryFile() as file:
        environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONWARNINGS": "ignore"}
        subprocess.run([str(python), str(HERE / "dump_ops.py"), file.name], check=True, env=environment)
        return [op for op in op_def_pb2.OpList.FromString(file.read()).op if not TEST_OPS.fullmatch(op.name)]


def span(releases: List[str], outer: List[str]) -> str:
    """Such as " @1.5..1.14", or nothing where the span is the outer one."""
    return "" if (releases[-1], releases[0]) == (outer[-1], outer[0]) else f" @{releases[-1]}..{releases[0]}"


def table_line(signature: Signature) -> str:
    op = signature.op
    fields = [
        op.name + span(signature.releases, RELEASES),
        "; ".join(map(arg_spec, op.input_arg)),
        "; ".join(map(arg_spec, op.output_arg)),
        "; ".join(attr_spec(attr) + span(signature.attr_releases[attr.name], signature.releases) for attr in op.attr),
    ]
    return " | ".join(fields + ["stateful"] * op.is_stateful).rstrip() + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not tf.__version__.startswith(NEWEST + "."):
        parser.error(f"this is TensorFlow {tf.__version__}, but the table needs {NEWEST}")
    ops: Dict[str, List[Signature]] = {}
    for release in RELEASES:
        for op in registered_ops(interpreter(folder, release)):
            add_older(ops.setdefault(op.name, []), op, release)
    TABLE.write_text("".join(table_line(signature) for name in sorted(ops) for signature in ops[name]))
    print(f"{len(ops)} ops, {sum(map(len, ops.values()))} signatures")


if __name__ == "__main__":
    main()
