"""Graphs turned into code. Only here are private parts of PyTensor, Numba and nutpie touched."""
