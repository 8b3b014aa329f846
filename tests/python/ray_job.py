"""A job on a local Ray cluster, one of whose workers is killed. test_ray.py starts it. Usage: ray_job.py FOLDER"""

import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import ray
from tfmini.ray import Predictor

ROWS = 2000
FOLDER = Path(sys.argv[1])
MODEL = Path(__file__).resolve().parents[1] / "data/models/frozen.pb"


class Doomed(Predictor):
    """The first worker to have computed seven batches dies before it hands over the last, in the middle of a block."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.batches = 0
        with open(FOLDER / "loads", "a") as loads:
            print(os.getpid(), file=loads)

    def __call__(self, batch):
        result = super().__call__(batch)
        self.batches += 1
        if self.batches == 7:
            try:
                (FOLDER / "killed").symlink_to(str(os.getpid()))
            except FileExistsError:
                return result
            os.kill(os.getpid(), signal.SIGKILL)
        return result


def with_features(batch):
    return {"id": batch["id"], "x": np.outer(batch["id"], [1, 0, -1]).astype(np.float32)}


ray.init(
    address="local", num_cpus=3, include_dashboard=False, object_store_memory=200 << 20, _node_ip_address="127.0.0.1"
)
rows = ray.data.range(ROWS, override_num_blocks=20).map_batches(with_features).materialize()
pool = ray.data.ActorPoolStrategy(size=2)
results = rows.map_batches(Doomed, fn_constructor_args=[str(MODEL)], batch_size=25, compute=pool, num_cpus=1).take_all()
(FOLDER / "rows.json").write_text(json.dumps([[int(row["id"]), row["y"].tolist()] for row in results]))
ray.shutdown()
