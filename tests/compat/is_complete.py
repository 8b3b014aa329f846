"""Checks that the frozen programs use each flag and each name of the C++ API. Usage: is_complete.py TFMINI_RUN"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "include/tfmini"
# tests/plugins/abi1 freezes the C interface.
C_HEADERS = {"plugin.h", "export.h"}
NOT_API = {"Impl", "Void", "Pointer", "Element", "Body", "Action", "Kernel", "operator"}
NOT_API |= {"TfminiApi", "TfminiContext", "TfminiTensor", "TfminiObject"}


def public_names(header):
    """Roughly: the types, functions, constants and fields, without private parts, comments and bodies."""
    text = re.sub(r"//.*|^#.*", "", header.read_text(), flags=re.M)
    text = re.sub(r"^ private:.*?^};|^namespace detail \{.*?^\} *$", "", text, flags=re.M | re.S)
    text = re.sub(r"\) (const )?(noexcept )?\{( .*\}$|(\n {4}.*)*)", ")", text, flags=re.M)
    names = re.findall(r"\b(?:[A-Z][a-z]\w+|k[A-Z]\w+)\b|\b[a-z_]+(?=\(\))", text)
    names += re.findall(r"^  [\w:<>*, ]+[ *]([a-z_]*[a-z])(?: = .*)?;", text, flags=re.M)
    return set(names) - NOT_API


def words(pattern, files):
    return set(re.findall(pattern, "".join(file.read_text() for file in HERE.glob(files))))


flags = set(re.findall(r"--[a-z][a-z-]+", subprocess.check_output([sys.argv[1], "--help"], text=True)))
names = {name for header in HEADERS.glob("*.h") if header.name not in C_HEADERS for name in public_names(header)}
assert "--input" in flags and {"Load", "threads", "kFloat32"} <= names
unused = (flags - words(r"--[a-z][a-z-]+", "commands_*.sh")) | (names - words(r"\w+", "*.cc"))
sys.exit(f"No file of tests/compat uses {', '.join(sorted(unused))}" if unused else 0)
