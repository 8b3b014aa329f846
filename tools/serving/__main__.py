import argparse
import tempfile
from pathlib import Path

from tools.serving import clients, speed, stress

CHECKS = {"clients": clients.check, "versions": stress.versions, "abuse": stress.abuse, "speed": speed.measure}

parser = argparse.ArgumentParser("python -m tools.serving")
parser.add_argument("checks", nargs="+", choices=CHECKS)
parser.add_argument("--server", default="build/tfmini-serve", help="its path")
options = parser.parse_args()
for name in options.checks:
    with tempfile.TemporaryDirectory() as folder:
        CHECKS[name]([options.server], Path(folder))
