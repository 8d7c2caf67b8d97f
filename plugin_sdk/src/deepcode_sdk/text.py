"""Small helpers for the text that goes to the model or the user."""

from pathlib import Path

from deepcode_kernel.plain import clean

__all__ = ["clean", "estimate_tokens", "prompt_file", "reminder"]


def prompt_file(module_file: str, name: str) -> str:
    """A prompt kept beside a module: `prompt_file(__file__, "system.md")`."""
    return Path(module_file).with_name(name).read_text(encoding="utf-8").strip()


def reminder(text: str) -> str:
    """Mark text in a user message as DeepCode's own."""
    return f"<system-reminder>\n{text.strip()}\n</system-reminder>"


def estimate_tokens(text: str) -> int:
    """By DeepSeek's rule of thumb: 0.3 tokens for an ASCII character, 0.6 for a Chinese one."""
    wide = (len(text.encode("utf-8", "replace")) - len(text)) // 2
    return round(0.3 * (len(text) + wide))
