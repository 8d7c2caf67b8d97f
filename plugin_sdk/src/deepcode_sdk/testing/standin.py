"""The DeepSeek API on loopback, with a script in place of the model.

DeepSeek's own library, `deepseek-recipe`, validates and renders each request and makes the stream,
so what the service would refuse is refused here, in the same words. It speaks Chat Completions, and
Messages under `/anthropic`.
"""

import json
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import deepseek_recipe as ds

from deepcode_sdk.testing.cache import PrefixCache, count_tokens, find_rewrite
from deepcode_sdk.testing.script import Exchange, Say

KEY = "sk-standin-00000000000000000000"
_PIECE = 12  # characters in a chunk: few enough that markers straddle chunks
_MODELS = {
    "deepseek-flash": ds.ModelVersion.DeepseekV41Flash,
    "deepseek-v4-flash": ds.ModelVersion.DeepseekV41Flash,
    "deepseek-v4-pro": ds.ModelVersion.DeepseekV4Pro,
}
_OPTIONS = ds.ConversionOptions(
    reasoning_content_behavior=ds.ReasoningContentBehavior.Reject
).with_model_versions_by_name(_MODELS)


class StandIn(ThreadingHTTPServer):
    """Answers with `script` and records each request in `log`. Use it as a context manager."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, script: Callable[[Exchange], Say], window: int = 1_048_576) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.window, self.key = script, window, KEY
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.log: list[Exchange] = []
        self.cache = PrefixCache()
        self.closing = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def find_rewrite(self) -> str:
        """Describe the first request that rewrote its prefix outside a rebase, if one did."""
        return find_rewrite(self.log)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # clients may hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: StandIn
    asking: Any
    answering: Any
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *_: Any) -> None:
        """Keep the test output clean."""

    def do_GET(self) -> None:
        if not self._authorised():
            return
        if self.path.endswith("/user/balance"):
            amounts = {"total_balance": "42.00", "topped_up_balance": "42.00"}
            balance = {"currency": "CNY", "granted_balance": "0.00", **amounts}
            self._json(200, {"is_available": True, "balance_infos": [balance]})
        elif self.path.endswith("/models"):
            limits = {"context_window": self.server.window, "max_output_tokens": 393_216}
            models = [{"id": name, "object": "model", **limits} for name in _MODELS]
            self._json(200, {"object": "list", "data": models})
        else:
            self._error(404, "Not Found")

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith("/chat/completions"):
            self.asking, self.answering = ds.ChatCompletionRequest, ds.ChatCompletionResponse
        elif path.endswith("/anthropic/v1/messages"):
            self.asking, self.answering = ds.MessagesRequest, ds.MessagesResponse
        else:
            return self._error(404, "Not Found")
        headers = {name.lower(): value for name, value in self.headers.items()}
        exchange = Exchange({}, headers, time.perf_counter(), status=401)
        exchange.body = json.loads(raw.decode(errors="replace"))
        self.server.log.append(exchange)
        if not self._authorised():
            return None
        try:
            request = self._admit(exchange, raw)
        except ds.ConversionError as error:
            exchange.status, exchange.refusal = error.status_code, error.body
            return self._json(error.status_code, json.loads(error.body))
        say = self.server.script(exchange)
        if say.before:
            say.before()
        exchange.status = say.status
        if say.raw is not None:
            return self._stream(exchange, say, say.raw)
        if say.status != 200:
            return self._error(say.status, say.text, say.headers)
        return self._answer(exchange, request, say)

    def _authorised(self) -> bool:
        given = self.headers.get("Authorization", "")
        if given != f"Bearer {self.server.key}":
            self._error(401, f"Authentication Fails, Your api key: ****{given[-4:]} is invalid")
            return False
        return True

    def _admit(self, exchange: Exchange, raw: bytes) -> Any:
        request = self.asking(raw).convert(_OPTIONS)
        model = exchange.body["model"]
        encoding = ds.DeepseekV4Encoding() if "pro" in model else ds.DeepseekV41Encoding()
        exchange.prompt = encoding.render_conversation(request.conversation).prompt
        measured = self.server.cache.measure(model, exchange.prompt)
        exchange.prompt_tokens, exchange.hit_tokens = measured
        request.resolve_max_tokens(exchange.prompt_tokens, self.server.window)
        return request

    def _answer(self, exchange: Exchange, request: Any, say: Say) -> None:
        model, name = exchange.body["model"], f"reply-{len(self.server.log)}"
        output = say.output(request.conversation.thinking_mode, "pro" in model)
        exchange.output_tokens = count_tokens(output)
        self.server.cache.store(model, exchange.prompt, exchange.prompt_tokens, output)
        generator = self.asking.chunk_generator(request, name, model)
        processor = ds.StreamProcessor(generator, request.parsing_options)
        steps = _inference(exchange, output, say.hit_length)
        chunks: list[Any] = [chunk for step in steps for chunk in processor.push(step)]
        if not request.stream:
            counts = exchange.prompt_tokens, exchange.hit_tokens
            response = self.answering(name, model, int(time.time()), *counts)
            for chunk in chunks:
                response.accumulate(chunk)
            return self._json(200, json.loads(response.to_json()), say.headers)
        events = [": keep-alive\n\n"]
        for chunk in chunks:
            kind = self.answering.sse_event_name(chunk)
            events.append(f"event: {kind}\n" * bool(kind) + f"data: {chunk.to_json()}\n\n")
        if last := self.answering.sse_done_data():
            events.append(f"data: {last}\n\n")
        events = events[: len(events) - say.cut_events]
        paced: list[str | float] = [part for event in events for part in (event, say.pace)]
        return self._stream(exchange, say, paced if say.pace else ["".join(events)])

    def _stream(self, exchange: Exchange, say: Say, parts: Sequence[str | float]) -> None:
        kind = {"Content-Type": "text/event-stream; charset=utf-8", "Transfer-Encoding": "chunked"}
        self._head(say.status, {**kind, **say.headers})
        self.close_connection = bool(say.cut_events)
        for part in parts:
            if not isinstance(part, str):
                self.server.closing.wait(part)
            elif data := part.encode():
                exchange.answered = time.perf_counter()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if not say.cut_events:
            self.wfile.write(b"0\r\n\r\n")

    def _error(self, status: int, message: str, headers: Mapping[str, str] = {}) -> None:
        error = {"message": message, "type": "unknown_error", "code": "invalid_request_error"}
        self._json(status, {"error": error}, headers)

    def _json(self, status: int, data: object, headers: Mapping[str, str] = {}) -> None:
        body = json.dumps(data).encode()
        kind = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        self._head(status, {**kind, **headers})
        self.wfile.write(body)

    def _head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _inference(exchange: Exchange, output: str, hit_length: bool) -> Iterator[Any]:
    usage = ds.PromptUsage(
        prompt_tokens=exchange.prompt_tokens, prompt_cache_hit_tokens=exchange.hit_tokens
    )
    yield ds.InferenceChunk.ready(prompt_usage=usage)
    for start in range(0, len(output), _PIECE):
        tokens = 0 if start else exchange.output_tokens
        yield ds.InferenceChunk.text(output[start : start + _PIECE], tokens)
    reasons = ds.InferenceFinishReason
    yield ds.InferenceChunk.finish(reasons.Length if hit_length else reasons.Stop)
