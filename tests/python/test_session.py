"""What a session does besides computing: structure, errors, threads, signals and processes."""

import collections
import dataclasses
import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tfmini
from graphs import ENDLESS, MODELS, graph, node, placeholder, unary

X = {"x:0": [[1, 10, 100]]}
Pair = collections.namedtuple("Pair", "c h")


def test_results_have_the_structure_of_the_fetches():
    session = tfmini.Session(
        graph(placeholder("x"), node("a", "Neg", "x"), node("b", "Square", "x"), node("n", "NoOp"))
    )
    fetches = {"list": ["a:0", ("b", "n")], "pair": Pair("a", session.graph.get_operation_by_name("b"))}
    results = session.run(fetches, feed_dict={"x:0": 3})
    assert results == {"list": [-3, (9, None)], "pair": Pair(-3, None)}
    assert isinstance(results["pair"], Pair)
    assert session.run([]) == []
    assert session.run(["a", "b"], {("a", "b"): (1, 2)}) == [1, 2]


def test_variables_belong_to_a_session():
    model = tfmini.Model(MODELS / "v2/model.ckpt-7.meta")
    first, second = tfmini.Session(model), tfmini.Session(model)
    first.run(model.get_operation_by_name("b/Assign"), {"b/initial_value": [0, 0]})
    assert first.run("y", X).tolist() == [[531, 642]]
    assert second.run("y", X).tolist() == [[531.5, 641.5]]


def test_advice_names_the_keyword_options():
    with pytest.raises(tfmini.Error, match=r"Model's option limits=\{'nodes': VALUE\}"):
        tfmini.Model(MODELS / "frozen.pb", limits={"nodes": 1})
    with pytest.raises(tfmini.Error, match=r"Model\.inspect\(\) lists"):
        tfmini.Session(MODELS / "frozen.pb").run("qqqqqqqq")


def test_errors_have_a_code_and_leave_the_session_usable():
    session = tfmini.Session(MODELS / "frozen.pb")
    for fetch, feeds, code, word in [
        ("absent", X, "not_found", "absent"),
        ("y", {}, "invalid_argument", "'x'"),
        ("y", {"x": [[1, 2]]}, "invalid_argument", r"\[1,2\]"),
    ]:
        with pytest.raises(tfmini.Error, match=word) as raised:
            session.run(fetch, feeds)
        assert pickle.loads(pickle.dumps(raised.value)).code == code
    with pytest.raises(TypeError, match="NoneType"):
        session.run(None)
    assert session.run("y", X).tolist() == [[531.5, 641.5]]
    session.close()
    with pytest.raises(tfmini.Error, match="closed"):
        session.run("y", X)


def test_wrong_options_are_named():
    for options in [{"device": "tpu"}, {"precision": "tpu"}, {"disable": "tpu"}]:
        with pytest.raises(tfmini.Error, match="tpu"):
            tfmini.Session(unary("Neg"), **options)
    with pytest.raises(tfmini.Error, match="no limit 'size'"):
        tfmini.Model(unary("Neg"), limits={"size": 1})
    with pytest.raises(tfmini.Error, match="passes the limit nodes"):
        tfmini.Model(unary("Neg"), limits={"nodes": 1})


def test_what_a_model_says_is_escaped(capsys):
    session = tfmini.Session(unary("PrintV2", "STRING", **{"novel\\033": "i: 1"}))
    with pytest.warns(tfmini.ModelWarning, match=r"novel\\x1b") as warned:
        session.run("y", {"x": b"\x1b[2J\xff"})
    assert warned[0].filename == __file__
    assert capsys.readouterr().err == "\\x1b[2J\\udcff\n"


def test_other_threads_run_during_a_run_and_can_cancel_it():
    session = tfmini.Session(ENDLESS, timeout=60)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(session.run, "y", {"x": True})
        while not run.done():  # This needs the GIL.
            session.cancel()
    with pytest.raises(tfmini.Error, match="cancelled"):
        run.result()
    assert not session.run("y", {"x": False})


def test_a_timeout_and_ctrl_c_end_a_run():
    with pytest.raises(tfmini.Error, match="timeout") as raised:
        tfmini.Session(ENDLESS, timeout=0.1).run("y", {"x": True})
    assert raised.value.code == "cancelled"

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    session = tfmini.Session(ENDLESS)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        session.run("y", {"x": True})
    signal.signal(signal.SIGINT, before)
    assert not session.run("y", {"x": False})


def test_threads_may_share_a_session():
    session = tfmini.Session(unary("Neg"))
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: session.run("y", {"x": np.ones(n)}).sum(), range(400))
    assert list(sums) == [-n for n in range(400)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_runs_after_its_parent_used_threads():
    session = tfmini.Session(unary("Tanh"), device="cpu", threads=2)
    x = {"x": np.ones(1 << 22, np.float32)}
    expected = session.run("y", x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(session.run("y", x), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_during_a_run_gets_an_error():
    def is_refused():
        with pytest.raises(tfmini.Error, match="forked"):
            session.run("y", {"x": False})
        assert not tfmini.Session(session.graph).run("y", {"x": False})

    session = tfmini.Session(ENDLESS, timeout=100)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(session.run, "y", {"x": True})
        for _ in range(100):  # Until the run has begun.
            child = multiprocessing.get_context("fork").Process(target=is_refused, daemon=True)
            child.start()
            child.join(30)
            if child.exitcode != 1:
                break
        while not run.done():
            session.cancel()
    assert child.exitcode == 0


def test_a_tensor_of_another_signature_is_that_tensor():
    model = tfmini.Model(MODELS / "saved_v2")
    session = tfmini.Session(model)
    for signature in model.inspect().signatures:
        (fed,), fetched = signature.inputs, signature.outputs
        value = {"float32": [[1, 10, 100]], "string": ["b"], "int32": 0}[fed.dtype]
        # The chosen signature's keys are taken, so that they collide.
        feed = dataclasses.replace(fed, name=model.inputs[0].name)
        fetches = [dataclasses.replace(output, name=model.outputs[0].name) for output in fetched]
        alone = tfmini.Session(tfmini.Model(MODELS / "saved_v2", signature=signature.key))
        expected = alone.run([output.name for output in fetched], {fed.name: value})
        np.testing.assert_equal(session.run(fetches, {feed: value}), expected)
