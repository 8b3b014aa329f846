"""Runs the manual's examples against the packages, each page in a folder of its own.

A page's `sh` blocks form one script, its `python` blocks another, and its `cpp` blocks the body of one program.
A `diff` block is a script for TensorFlow before and for tfmini after, and both must print the same.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = Path(os.environ["TFMINI_PACKAGES"])
PAGES = ["README.md", *(f"docs/{name}.md" for name in ["install", "command", "api", "python", "from-tensorflow"])]
# A block is left out if a comment just above it gives the reason.
BLOCK = re.compile(r"(^<!-- Not run: .+ -->\n)?^```(\w+)\n((?s:.*?))^```$", re.M)


def blocks(page, language):
    return [
        code for skipped, kind, code in BLOCK.findall((ROOT / page).read_text()) if kind == language and not skipped
    ]


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    (tarball,) = PACKAGES.glob("tfmini-[0-9]*.tar.gz")
    subprocess.run(["tar", "-xf", tarball, "-C", folder, "--strip-components=1"], check=True)
    return folder


@pytest.fixture
def run(prefix, tmp_path):
    """Runs a command among the files that the manual names."""
    detector = ROOT / "examples/detect"
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "tests/data/models/saved_v1", tmp_path / "saved_model")
    shutil.copytree(ROOT / "tests/data/models/doubled", tmp_path, dirs_exist_ok=True)
    shutil.copytree(PACKAGES, tmp_path, dirs_exist_ok=True, copy_function=os.symlink)
    shutil.copy(detector / "shapes.pb", tmp_path / "frozen.pb")
    (tmp_path / "photos").mkdir()
    for name in ["photo.png", "photos/a.png", "photos/b.png"]:
        shutil.copy(detector / "picture.png", tmp_path / name)
    (tmp_path / "build").symlink_to(prefix / "bin")
    environment = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}

    def start(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return start


@pages_with("sh")
def test_commands(page, run):
    run("bash", "-euo", "pipefail", "-c", "".join(blocks(page, "sh")))


@pages_with("python")
def test_python(page, run):
    run(sys.executable, "-c", "".join(blocks(page, "python")))


@pages_with("cpp")
def test_cpp(page, run, prefix, tmp_path):
    lines = "".join(blocks(page, "cpp")).splitlines(keepends=True)
    includes = "".join(line for line in lines if line.startswith("#include"))
    body = "".join(line for line in lines if not line.startswith("#include"))
    (tmp_path / "page.cc").write_text(f"{includes}int main() {{\n{body}}}\n")
    run(
        "c++", "-std=c++17", f"-I{prefix}/include", "page.cc", f"-L{prefix}/lib", "-ltfmini", f"-Wl,-rpath,{prefix}/lib"
    )
    run("./a.out")


@pages_with("diff")
def test_a_moved_script_prints_the_same(page, run):
    def script(dropped):
        lines = "".join(blocks(page, "diff")).splitlines()
        return "\n".join(line[1:] for line in lines if not line.startswith(dropped))

    after = run(sys.executable, "-c", script("-"))
    if not importlib.util.find_spec("tensorflow"):
        pytest.skip("TensorFlow is not installed")
    assert after and after == run(sys.executable, "-c", script("+"))
