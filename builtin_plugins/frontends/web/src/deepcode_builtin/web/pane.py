"""The process that draws the native window. It does what the lines on stdin say, until they end."""

import json
import os
import sys
from typing import Any

TITLE, BACKGROUND = "DeepCode", "#131418"
SIZE, SMALLEST = (1280, 820), (760, 520)


def main() -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # toolkits print

    def say(answer: str | None) -> None:
        os.write(answers, json.dumps(answer).encode() + b"\n")

    import webview

    webview.settings["ALLOW_DOWNLOADS"] = True
    webview.settings["ALLOW_FILE_URLS"] = False
    window: Any = webview.create_window(
        TITLE,
        html=f'<body style="background: {BACKGROUND}">',
        width=SIZE[0],
        height=SIZE[1],
        min_size=SMALLEST,
        background_color=BACKGROUND,
        text_select=True,
    )

    def obey() -> None:
        window.events.shown.wait()
        say("open")
        for line in sys.stdin:
            verb, address = json.loads(line)
            if verb == "show":
                window.load_url(address)
            else:
                say(next(iter(window.create_file_dialog(webview.FileDialog.FOLDER) or ()), None))
        os._exit(0)  # the server has gone

    try:
        webview.start(obey)
    except webview.WebViewException:
        say("missing")
        os._exit(1)
    os._exit(0)  # `obey` still waits for a line


if __name__ == "__main__":
    main()
