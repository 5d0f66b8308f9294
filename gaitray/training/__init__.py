"""The one fast path of every network. Its modules import torch, so import them when needed."""
