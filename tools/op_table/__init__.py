"""Writes the built-in OpDef table from installed TensorFlow releases."""
