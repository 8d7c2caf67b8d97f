"""An MCP server with the faults of those in the wild. Its one argument is its character, in JSON.

A call does what its arguments say; with none that it knows, it answers with the tool's name.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path


class Wild:
    def __init__(self, character, send=None):
        self.character, self.send = character, send
        self.tools = character.get("tools", ["act"])

    def answer(self, message):
        method, params = message.get("method"), message.get("params", {})
        if "id" not in message or method in self.character.get("ignores", ()):
            return None
        if (result := self.result(method, params)) is None:
            return None
        key = "error" if "code" in result else "result"
        return {"jsonrpc": "2.0", "id": message["id"], key: result}

    def result(self, method, params):
        if method == "initialize":
            info = {"serverInfo": {"name": "wild", "version": "1"}, "capabilities": {"tools": {}}}
            about = self.character.get("instructions")
            info |= self.character.get("hello", {})
            return {"protocolVersion": "2025-11-25", "instructions": about, **info}
        if method == "tools/list":
            start = int(params.get("cursor", 0))
            page = [t if isinstance(t, dict) else tool(t) for t in self.tools[start : start + 20]]
            return {
                "tools": page,
                "nextCursor": str(start + 20) if self.tools[start + 20 :] else None,
            }
        if method == "tools/call":
            return self.call(params["name"], **params.get("arguments", {}))
        return {"code": -32601, "message": "Method not found"}

    def call(self, name, /, **wish):
        said = f"ran {name}"
        if "exit" in wish:
            sys.exit(wish["exit"])
        if "tools" in wish:
            self.tools = wish["tools"]
            self.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        if "ask" in wish:
            self.send(
                {"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": wish["ask"]}
            )
            said = json.dumps(json.loads(sys.stdin.readline())["result"])
        if "stderr" in wish:
            print("noise\n" * wish["stderr"], file=sys.stderr, flush=True)
        if "variable" in wish:
            said = os.environ.get(wish["variable"], "unset")
        if "silent" in wish:
            return None
        return wish.get(
            "result", {"content": [{"type": "text", "text": said * wish.get("times", 1)}]}
        )


def tool(name):
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    return {"name": name, "description": f"Does what {name} does.", "inputSchema": schema}


def main():
    character = json.loads(sys.argv[1])
    if "pid" in character:
        Path(character["pid"]).write_text(str(os.getpid()))
    if "stubborn" in character:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while not Path(character.get("after", ".")).exists():
        time.sleep(0.02)

    def send(message):
        print(
            "booting\n{not json}\nno newline " * ("noisy" in character) + json.dumps(message),
            flush=True,
        )

    wild = Wild(character, send)
    for line in sys.stdin:
        if "heard" in character:
            with open(character["heard"], "a") as file:
                file.write(line)
        if "echoes" in character:
            print("received:", line, flush=True)
        message = json.loads(line)
        if raw := message.get("params", {}).get("arguments", {}).get("raw"):
            print(raw.replace("ID", json.dumps(message["id"])), flush=True)
        elif reply := wild.answer(message):
            send(reply)
    time.sleep(120 * ("stubborn" in character))


if __name__ == "__main__":
    main()
