"""What a scripted model says, and what the stand-in records of each request."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Calls = Sequence[tuple[str, Mapping[str, Any]]]


@dataclass
class Say:
    """The answer to one request."""

    text: str = ""
    calls: Calls = ()
    reasoning: str = "Thinking it over."
    status: int = 200
    """Any other status is an error reply, with `text` as its message."""
    headers: Mapping[str, str] = field(default_factory=dict)
    drop_tail: int = 0
    """The model stops this many characters early."""
    hit_length: bool = False
    """It stopped because it ran into `max_tokens`."""
    cut_events: int = 0
    """The connection closes this many events before the end."""
    pace: float = 0.0
    """Seconds between events."""
    raw: Sequence[str | float] | None = None
    """The body to send in place of the model's: text as it is, and numbers as pauses."""
    before: Callable[[], object] | None = None
    """Runs when the request arrives."""

    def output(self, thinking: bool, pro: bool) -> str:
        """The tokens that the model would generate."""
        text = f"{self.reasoning}</think>{self.text}" if thinking else self.text
        if self.calls:
            text += "\n\n" + tool_markup(self.calls, pro)
        return text[: len(text) - self.drop_tail]


def call(name: str, /, **arguments: Any) -> Say:
    """The model calls one tool."""
    return Say(calls=[(name, arguments)])


def tool_markup(calls: Calls, pro: bool = False) -> str:
    """Tool calls in DSML, as Flash or Pro writes them."""
    tag, block = ("｜DSML｜", "tool_calls") if pro else ("｜DSML｜ ", "calls")
    lines = [f"<{tag}{block}>"]
    for name, arguments in calls:
        lines.append(f'<{tag}invoke name="{name}">')
        for key, value in arguments.items():
            is_text = isinstance(value, str)
            opening = f'<{tag}parameter name="{key}" string="{json.dumps(is_text)}">'
            spelled = value if is_text else json.dumps(value, ensure_ascii=False)
            lines.append(f"{opening}{spelled}</{tag}parameter>")
        lines.append(f"</{tag}invoke>")
    return "\n".join([*lines, f"</{tag}{block}>"])


@dataclass
class Exchange:
    """One request, as the service saw it. Header names are in lower case."""

    body: dict[str, Any]
    headers: dict[str, str]
    arrived: float
    answered: float = 0.0
    status: int = 200
    refusal: str = ""
    """Why DeepSeek's validator refused it, if it did."""
    prompt: str = ""
    """The request rendered as the model reads it."""
    prompt_tokens: int = 0
    hit_tokens: int = 0
    output_tokens: int = 0

    @property
    def purpose(self) -> str:
        """`step`, or what kind of side request this is."""
        return self.headers.get("x-request-id", ".step").split(".")[1]

    @property
    def tools(self) -> list[str]:
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def news(self) -> str:
        """All that the model is told after its own last message."""
        texts: list[str] = []
        for message in self.body["messages"]:
            content = message.get("content") or ""
            if message["role"] in ("assistant", "system"):
                texts = []
            elif isinstance(content, str):
                texts.append(content)
            else:
                texts += [part.get("text", "[image]") for part in content]
        return "\n".join(texts)
