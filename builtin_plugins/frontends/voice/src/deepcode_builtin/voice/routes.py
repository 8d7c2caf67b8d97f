"""`api/voice`, for the microphone button."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from deepcode_builtin.voice import audio
from deepcode_builtin.voice.whisper import language_code
from deepcode_sdk import DeepCodeError
from deepcode_sdk.server import Server, reply
from deepcode_sdk.voice import Transcriber


def build(server: Server) -> list[BaseRoute]:
    one_at_a_time, told = asyncio.Lock(), -1

    def progress(share: float) -> None:
        nonlocal told
        if int(share * 100) != told:
            told = int(share * 100)
            server.publish("VoiceDownload", share=told / 100)

    async def status(request: Request) -> Response:
        async with server.context() as ctx:
            download = problem = ""
            try:
                download = ctx.get(Transcriber).check()
            except DeepCodeError as error:
                problem = str(error)
            model = download or ctx.settings["voice.model"]
        facts = {"ready": not problem, "problem": problem, "model": model}
        return reply({**facts, "download": bool(download)})

    async def transcribe(request: Request) -> Response:
        wav, language = await request.body(), request.query_params.get("language", "")
        async with one_at_a_time, server.context() as ctx:
            audio.read(wav)  # a bad request must not start a download
            language_code(ctx, language)
            await ctx.get(Transcriber).prepare(progress)
            return reply({"text": await ctx.get(Transcriber).transcribe(wav, language)})

    return [Route("/api/voice", status), Route("/api/voice", transcribe, methods=["POST"])]
