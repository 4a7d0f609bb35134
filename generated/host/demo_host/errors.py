"""Failures that are shown as a message, each with the exit code of run.py."""


class HardwareError(Exception):
    """The accelerator reported a fault, did not finish, or gave wrong results."""

    exit_code = 1


class RangeError(HardwareError):
    """Values were too large or too small for fixed point. The accelerator itself is sound."""


class InputError(Exception):
    """A bad file, option or input."""

    exit_code = 2


class PlatformError(Exception):
    """XRT, PYNQ, a compiler or a package is missing or failed."""

    exit_code = 3
