"""Draws random ops and graphs, runs them on TensorFlow and on tfmini, and compares. See docs/testing.md."""

import os

# TensorFlow reads these when it is imported.
os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="1")
