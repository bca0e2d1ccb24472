"""Is this one record fit for the model?"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filters.gate import Gate

__all__ = ["Gate"]


def __getattr__(name: str) -> object:
    """Import the gate on first use, so that reading the settings loads neither numpy nor polars."""
    if name not in __all__:
        raise AttributeError(f"module 'filters' has no attribute '{name}'")
    return getattr(import_module("filters.gate"), name)
