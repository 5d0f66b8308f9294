"""The one fast path of every network. Its modules import torch, so import them when needed."""

import os

# cuBLAS repeats its results only with a fixed workspace, which it reads at its first use.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
