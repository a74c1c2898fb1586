"""Graphs turned into code. Only here are private parts of PyTensor and Numba touched."""
