"""DLPack with PyTorch on a card. Skipped without either."""

import subprocess
import sys

import numpy as np
import pytest
import tfmini
from graphs import DETECTOR, MODELS, graph, node, placeholder, unary

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not tfmini.list_devices().gpus, reason="there is no GPU")


def late_ones(*shape):
    """Zeros until the current stream has done tens of milliseconds of other work."""
    values = torch.zeros(*shape, device="cuda")
    busy = torch.ones(4096, 4096, device="cuda")
    torch.cuda.synchronize()
    for _ in range(20):
        busy = busy @ busy
    return values.add_(1)


def test_feeds_and_results_stay_on_the_card():
    with tfmini.Session(MODELS / "frozen.pb", device="gpu", results_on_device=True) as session:
        result = session.run("y", {"x": torch.tensor([[1.0, 10, 100]], device="cuda")})
        session.run("y", {"x": torch.zeros(1, 3, device="cuda")})
    y = torch.from_dlpack(result)
    assert y.is_cuda and y.tolist() == [[531.5, 641.5]]
    assert y.data_ptr() == torch.from_dlpack(result).data_ptr()


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_feed_on_the_card_may_give_a_result_on_the_host(device):
    y = tfmini.Session(unary("Neg"), device=device).run("y", {"x": torch.arange(3.0, device="cuda")})
    assert type(y) is np.ndarray and y.tolist() == [0, -1, -2]


@pytest.mark.parametrize("shares_stream", [False, True])
def test_a_run_waits_for_the_work_that_makes_its_feed(shares_stream):
    stream = torch.cuda.Stream()
    options = {"stream": stream.cuda_stream} if shares_stream else {}
    session = tfmini.Session(unary("Neg"), device="gpu", results_on_device=True, **options)
    with torch.cuda.stream(stream):
        for _ in range(5):  # Later runs are replayed.
            x = late_ones(1000)
            assert torch.from_dlpack(session.run("y", {"x": x})).sum().item() == -1000


def queueing_session():
    stream = torch.cuda.Stream()
    session = tfmini.Session(unary("Neg"), device="gpu", stream=stream.cuda_stream, results_on_device=True)
    session.run("y", {"x": torch.zeros(1000, device="cuda")})
    return session, stream


def hold_up(stream):
    with torch.cuda.stream(stream):
        torch.cuda._sleep(200_000_000)


@pytest.mark.parametrize("reads_on_default_stream", [False, True])
def test_the_stream_that_takes_a_result_waits_for_it(reads_on_default_stream):
    session, stream = queueing_session()
    consumer = torch.cuda.default_stream() if reads_on_default_stream else torch.cuda.Stream()
    feeds = [torch.full((1000,), float(value), device="cuda") for value in range(1, 5)]
    results = []  # Freeing one would wait for the card.
    for value, x in enumerate(feeds, 1):
        hold_up(stream)
        results.append(session.run("y", {"x": x}))
        with torch.cuda.stream(consumer):
            y = torch.from_dlpack(results[-1])
            assert not stream.query()
            assert y.sum().item() == -1000 * value


def test_a_temporary_feed_is_held_until_it_has_been_read():
    session, stream = queueing_session()
    results = []
    for value in range(1, 5):
        hold_up(stream)
        results.append(session.run("y", {"x": torch.full((1000,), float(value), device="cuda")}))
        torch.full((1000,), 99.0, device="cuda")  # It would get the feed's memory.
        torch.cuda.synchronize()
    assert [torch.from_dlpack(y).sum().item() for y in results] == [-1000, -2000, -3000, -4000]
    held = torch.cuda.memory_allocated()
    session.close()
    assert torch.cuda.memory_allocated() < held


def test_a_fault_on_the_card_is_an_error_and_the_session_goes_on():
    model = graph(placeholder("x"), placeholder("at", "INT32"), node("y", "Gather", "x", "at"))
    session = tfmini.Session(model, device="gpu")
    x = torch.arange(100_000.0, device="cuda")
    with pytest.raises(tfmini.Error, match="100000"):
        session.run("y", {"x": x, "at": torch.tensor([100_000], dtype=torch.int32, device="cuda")})
    with pytest.raises(tfmini.Error, match="contiguous"):
        session.run("y", {"x": x[::2], "at": [7]})
    assert session.run("y", {"x": x, "at": [7]}).tolist() == [7]


def test_deterministic_runs_give_the_same_bits_in_every_process():
    command = [sys.executable, "-m", "tfmini", DETECTOR / "shapes.pb", "--device", "gpu", "--deterministic", "--json"]
    command += ["--input", f"image_tensor={DETECTOR / 'picture.png'}"]
    outputs = {subprocess.check_output(command, text=True) for _ in range(3)}
    assert len(outputs) == 1 and '"values":[5.0]' in outputs.pop()


FORK_AFTER_TORCH = """
import os, sys
import numpy as np, tfmini, torch

torch.ones(1, device="cuda")
if os.fork() == 0:
    y = tfmini.Session(sys.argv[1].encode()).run("y", {"x": np.ones((1024, 1024), "float32")})
    os._exit(0 if (y == 1024).all() else 1)
sys.exit(os.wait()[1] != 0)
"""


def test_auto_takes_the_cpu_in_the_child_of_a_host_that_used_cuda():
    model = graph(placeholder("x", shape=[1024, 1024]), node("y", "MatMul", "x", "x"))
    subprocess.run([sys.executable, "-c", FORK_AFTER_TORCH, model.decode()], check=True, timeout=60)
