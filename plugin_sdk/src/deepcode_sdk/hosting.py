"""The loader and the hook specs, for a plugin that loads, hosts or inspects other plugins."""

from deepcode_kernel import hookspecs
from deepcode_kernel.dispatch import Hooks
from deepcode_kernel.errors import describe
from deepcode_kernel.loader import Guest, Plugins
from deepcode_kernel.plain import freeze

__all__ = ["Guest", "Hooks", "Plugins", "describe", "freeze", "hookspecs"]
