"""Runs a model on the accelerator. It needs a C++ compiler, numpy and, for text, tokenizers.

model = Model(Device(PynqBoard("design.bit"), "vectors"))
model.embed(["A sentence", "Another one"])
"""

from .boards import Board, LibraryBoard, PynqBoard
from .device import Device, self_test
from .errors import HardwareError, InputError, PlatformError, RangeError
from .model import Model, Result

__all__ = [
    "Board",
    "Device",
    "HardwareError",
    "InputError",
    "LibraryBoard",
    "Model",
    "PlatformError",
    "PynqBoard",
    "RangeError",
    "Result",
    "self_test",
]
