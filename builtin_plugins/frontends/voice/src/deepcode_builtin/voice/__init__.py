"""Dictation: `/voice` in the terminal, and the route behind the microphone button."""

from deepcode_sdk import Service, Setting, SlashCommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Routes
from deepcode_sdk.voice import Transcriber

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Transcriber, lazy(f"{__name__}.whisper:Whisper"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    model = "The Whisper model: tiny, base, small, medium, large-v3-turbo, or a file or folder."
    hub = "The model hub, or a mirror of it."
    return [
        Setting("voice.model", str, "base", model),
        Setting("voice.language", str, "auto", "The language that you speak, as en or zh."),
        Setting("voice.hub", str, "https://huggingface.co", hub, ("HF_ENDPOINT",)),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    run = lazy(f"{__name__}.dictation:run")
    return [SlashCommand("voice", _("Dictate a message"), run, _("[language]"), rank=60)]


@hookimpl
def deepcode_contributions() -> list[Routes]:
    return [Routes("voice", lazy(f"{__name__}.routes:build"))]
