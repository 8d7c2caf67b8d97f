"""Calls one hook of a PEP 517 build backend. It runs alone in the sandbox, and imports no DeepCode.

Its argument is JSON, and so is the answer that it writes to a file.
"""

import json
import site
import sys
from pathlib import Path
from pkgutil import resolve_name

if __name__ == "__main__":
    call = json.loads(sys.argv[1])
    site.addsitedir(call["tools"])
    sys.path[:0] = call["paths"]
    hook = getattr(resolve_name(call["backend"]), call["hook"], None)
    answer = hook(*call["arguments"]) if hook else []
    Path(call["answer"]).write_text(json.dumps(answer), "utf-8")
