"""Checks tfmini-serve with TensorFlow Serving's own clients, on loopback. See docs/testing.md."""
