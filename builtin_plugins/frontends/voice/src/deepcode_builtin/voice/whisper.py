"""The `Transcriber` service."""

import re
from collections.abc import Callable

from deepcode_builtin.voice import audio, models, process
from deepcode_sdk import Context, DeepCodeError, extras
from deepcode_sdk.i18n import translator

_ = translator(__file__)


class Whisper:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def check(self) -> str:
        extras.require("voice", "numpy", "pywhispercpp")
        source = models.locate(self._ctx.settings)
        if not source.name or source.file.exists():
            return ""
        if self._ctx.settings["offline"]:
            text = _(
                "The speech model is not here yet, and DeepCode is offline. Set voice.model to a"
                " model on this machine, or unset DEEPCODE_OFFLINE once."
            )
            raise DeepCodeError(text)
        return f"openai/whisper-{source.name} ({models.MEGABYTES[source.name]:,} MB)"

    async def prepare(self, progress: Callable[[float], None]) -> None:
        self.check()
        await models.provide(self._ctx.settings, models.locate(self._ctx.settings), progress)

    async def transcribe(self, wav: bytes, language: str = "") -> str:
        sound, code = audio.read(wav), language_code(self._ctx, language)
        await self.prepare(lambda _share: None)
        model = str(models.locate(self._ctx.settings).file)
        shape = str(sound.rate), str(sound.channels)
        return await process.run("engine", model, code, *shape, data=sound.frames)


def language_code(ctx: Context, given: str) -> str:
    """Whisper's name for a language that may be written as `zh_CN` or `en-GB`."""
    name = given or ctx.settings["voice.language"] or "auto"
    if not (found := re.fullmatch(r"(auto|[a-z]{2,3})(?:[-_][\w-]+)?", name.lower())):
        text = _("{name!r} is no language code. Use one such as en or zh, or auto.")
        raise DeepCodeError(text.format(name=name))
    return found[1]
