"""Masks that hide part of a gait energy image."""

from gaitray.occlusion.base import Occlusion, hide

__all__ = ["Occlusion", "hide"]
