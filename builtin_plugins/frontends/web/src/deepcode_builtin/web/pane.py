"""The process that draws the native window. It does what the lines on stdin say, until they end."""

import json
import os
import sys
from typing import Any

TITLE, BACKGROUND = "DeepCode", "#131418"
SIZE, SMALLEST = (1280, 820), (760, 520)
_PERMISSIONS = ("MediaAudioCapture", "ClipboardReadWrite")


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
            verb, text = json.loads(line)
            if verb == "show":
                window.load_url(text)
            elif verb == "confirm":
                window.confirm_close = bool(text)
                window.localization["global.quitConfirmation"] = text
            else:
                say(next(iter(window.create_file_dialog(webview.FileDialog.FOLDER) or ()), None))
        os._exit(0)  # the server has gone

    window.events.initialized += _mend_qt
    try:
        webview.start(obey)
    except webview.WebViewException:
        say("missing")
        os._exit(1)
    os._exit(0)  # `obey` still waits for a line


def _mend_qt() -> None:
    """pywebview 6.2 makes calls that Qt 6 no longer has, so that a request for the microphone is
    never answered, and a download is never saved."""
    if (qt := sys.modules.get("webview.platforms.qt")) is None:
        return

    def decide(page: Any, origin: Any, feature: Any) -> None:
        policy, allowed = page.PermissionPolicy, getattr(feature, "name", "") in _PERMISSIONS
        answer = policy.PermissionGrantedByUser if allowed else policy.PermissionDeniedByUser
        page.setFeaturePermission(origin, feature, answer)

    def save(view: Any, download: Any) -> None:
        if path := qt.QFileDialog.getSaveFileName(view, TITLE, download.suggestedFileName())[0]:
            download.setDownloadDirectory(os.path.dirname(path))
            download.setDownloadFileName(os.path.basename(path))
            download.accept()

    if qt.QtCore.qVersion().startswith("6."):
        qt.BrowserView.WebPage.onFeaturePermissionRequested = decide
        qt.BrowserView.on_download_requested = save


if __name__ == "__main__":
    main()
