"""DeepCode's kernel: it loads plugins and keeps the four invariants."""

__version__ = "0.1.0"
