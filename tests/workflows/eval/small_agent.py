"""An agent with one tool, as a stranger might write it: small_agent.py chat|messages PROMPT."""

import json
import os
import subprocess
import sys
from http.client import HTTPConnection

protocol, prompt = sys.argv[1:]
schema = {"type": "object", "properties": {"command": {"type": "string"}}}
messages = [{"role": "user", "content": prompt}]


def post(url, key, **fields):
    host, _, path = url.removeprefix("http://").partition("/")
    body = json.dumps({"model": os.environ["OPENAI_MODEL"], "messages": messages, **fields})
    (link := HTTPConnection(host)).request("POST", f"/{path}", body, key)
    if (response := link.getresponse()).status != 200:
        sys.exit(response.read().decode())
    return json.load(response)


def shell(command):
    done = subprocess.run(f"exec 2>&1; {command}", shell=True, stdout=subprocess.PIPE)
    return done.stdout.decode(errors="replace"), done.returncode


def chat():
    key = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    tools = [{"type": "function", "function": {"name": "Bash", "parameters": schema}}]
    reply = post(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", key, tools=tools)
    messages.append(said := reply["choices"][0]["message"])
    for call in (calls := said.get("tool_calls") or []):
        output, code = shell(**json.loads(call["function"]["arguments"]))
        text = f"{output}<returncode>{code}</returncode>"
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    return calls


def anthropic():
    key, url = {"x-api-key": os.environ["ANTHROPIC_AUTH_TOKEN"]}, os.environ["ANTHROPIC_BASE_URL"]
    tools = [{"name": "Bash", "input_schema": schema}]
    blocks = post(f"{url}/v1/messages?beta=true", key, tools=tools, max_tokens=999)["content"]
    results = []
    for call in (block for block in blocks if block["type"] == "tool_use"):
        output, code = shell(**call["input"])
        result = {"tool_use_id": call["id"], "content": output or "-", "is_error": bool(code)}
        results.append({"type": "tool_result", **result})
    messages.extend(
        [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    )
    return results


while chat() if protocol == "chat" else anthropic():
    pass
