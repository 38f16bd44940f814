"""Compile C and run it: on the host through cffi, or on an emulated processor."""
