"""`python -m tfmini.check MODEL` runs a model in TensorFlow and in tfmini, and compares the results."""
