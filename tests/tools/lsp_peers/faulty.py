"""A language server that publishes an error for each `BAD`, and misbehaves as its argument says.

It notes each start in `starts`, and is quick where a real one takes seconds.
"""

import json
import os
import sys
import time

FAULT = sys.argv[1] if sys.argv[1:] else ""


def send(**message):
    body = json.dumps(message).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.flush()


def messages():
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        yield json.loads(sys.stdin.buffer.read(int(header.split()[1])))


def publish(document, text):
    items = [
        {"message": "bad word", "range": {"start": {"line": row, "character": 0}}}
        for row, line in enumerate(text.split("\n"))
        if "BAD" in line
    ]
    send(method="textDocument/publishDiagnostics", params={**document, "diagnostics": items})


with open("starts", "a") as starts:
    print(os.getpid(), file=starts)
if FAULT == "dead":
    sys.exit("no toolchain here")
print("A banner, as a wrapper prints.", flush=True)
settings = None
for message in messages():
    method, params = message.get("method", ""), message.get("params")
    if FAULT == "mute":
        continue
    if method == "initialize":
        send(id=message["id"], result={"capabilities": {"diagnosticProvider": FAULT == "builds"}})
        if FAULT == "builds":
            send(method="experimental/serverStatus", params={"quiescent": True})
        send(id="c", method="workspace/configuration", params={"items": [{"section": "a.b"}]})
    elif not method:
        settings = message["result"]
    elif method.endswith(("didOpen", "didChange")):
        text = params.get("contentChanges", [params["textDocument"]])[0]["text"]
        if "CRASH" in text:
            sys.exit("it fell over")
        if FAULT == "builds":
            send(method="$/progress", params={"token": 1, "value": {"kind": "begin"}})
            built = params["textDocument"], text
        elif "HANG" not in text:
            publish(params["textDocument"], text)
    elif method == "textDocument/diagnostic":
        send(id=message["id"], result={"items": []})
        time.sleep(0.05)
        publish(*built)
        send(method="$/progress", params={"token": 1, "value": {"kind": "end"}})
    elif method == "textDocument/hover":
        if FAULT == "garbled":
            print("Content-Length: 2\r\n\r\n{]", end="", flush=True)
        elif FAULT == "outdated":
            FAULT = ""
            send(id=message["id"], error={"code": -32801, "message": "content modified"})
        elif FAULT != "silent":
            said = json.dumps([params["position"], settings, os.environ.get("WORD")])
            send(id=message["id"], result=[7] if FAULT == "malformed" else {"contents": said})
    elif "id" in message:
        send(id=message["id"], error={"code": -32601, "message": "unknown"})
