from __future__ import annotations

from typing import Any, Callable

import numpy as np

from bench.peers.case import Absent, Case


def load_pytorch(torch: Any, case: Case, feeds: dict[str, np.ndarray]) -> Callable[[], list[np.ndarray]]:
    """One CUDA graph holds the copy from pinned input, the model and the copy to pinned output."""
    from bench.peers.torch_models import MODELS

    if not torch.cuda.is_available():
        raise Absent("PyTorch finds no GPU")
    if case.folder.name not in MODELS or not (case.folder / "weights.npz").exists():
        raise Absent("the model has no PyTorch form")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = case.precision == "tf32"
    weights = np.load(case.folder / "weights.npz").values()
    model = MODELS[case.folder.name](torch.from_numpy(array).cuda() for array in weights)
    inputs = [torch.from_numpy(value).pin_memory() for value in feeds.values()]

    def forward() -> Any:
        return model(*(value.cuda(non_blocking=True) for value in inputs))

    # cuDNN times its algorithms in the first call, which it cannot do during a capture.
    output = forward().cpu().pin_memory()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output.copy_(forward(), non_blocking=True)
    results = [output.numpy()]

    # The graph holds only addresses, so the default argument keeps the weights and the inputs alive.
    def run(alive: object = forward) -> list[np.ndarray]:
        graph.replay()
        torch.cuda.synchronize()
        return results

    return run
