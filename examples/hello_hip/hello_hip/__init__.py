"""A HIP extension with one kernel."""

from ._core import device_count, scale

__all__ = ["device_count", "scale"]
