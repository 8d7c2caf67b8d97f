"""`/voice`: listens until the user has finished, and puts the words in the draft."""

import asyncio

from deepcode_builtin.voice import audio
from deepcode_builtin.voice.microphone import Microphone
from deepcode_builtin.voice.whisper import language_code
from deepcode_sdk import Choice, Context, DeepCodeError, Question
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Draft
from deepcode_sdk.voice import Transcriber

_ = translator(__file__)


async def run(ctx: Context, arguments: str) -> str | None:
    if not ctx.interactive:
        raise DeepCodeError(_("Nobody is there to speak. /voice needs an interactive session."))
    transcriber, language = ctx.get(Transcriber), language_code(ctx, arguments.strip())
    download = transcriber.check()
    microphone = await asyncio.to_thread(Microphone)
    if download and not await _download(ctx, transcriber, download):
        return None
    with microphone.recording():
        text = _("Listening, for up to {n} minutes.").format(n=audio.MAX_SECONDS // 60)
        if not await _agrees(ctx, text, _("Done")):
            return None
    if not (words := await transcriber.transcribe(audio.write(microphone.sound()), language)):
        return _("Nothing was heard. Check that this terminal may use the microphone.")
    ctx.emit(Draft(words))
    return words  # a draft that the user has begun meanwhile is not replaced


async def _download(ctx: Context, transcriber: Transcriber, what: str) -> bool:
    text = _("Dictation runs on this machine. It needs the model {what} once.").format(what=what)
    if not await _agrees(ctx, text, _("Download it")):
        return False
    told = -1

    def progress(share: float) -> None:
        nonlocal told
        if int(share * 4) > told:
            told = int(share * 4)
            ctx.notify(_("Downloading the speech model: {share:.0%}").format(share=told / 4))

    await transcriber.prepare(progress)
    return True


async def _agrees(ctx: Context, text: str, label: str) -> bool:
    choices = Choice("yes", label), Choice("no", _("Cancel"))
    answer = await ctx.ask(Question(text, choices, _("Voice")))
    return answer is not None and answer.choices == ("yes",)
