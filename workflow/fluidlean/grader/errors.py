"""The errors under their released name."""

from fluidlean.core.errors import Fault, FluidLeanError, InputError

__all__ = ["Fault", "FluidLeanError", "InputError"]
