"""What happens as the process ends: the staged version takes over, and may be started.

DeepCode imports its code as it goes, so the files cannot change under it any sooner.
"""

import atexit
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from deepcode_builtin.updates.stage import Stage
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import printable

_ = translator(__file__)


class Handover:
    def __init__(self) -> None:
        self.version = ""
        self.arguments: Sequence[str] | None = None
        self._stage: Stage | None = None
        atexit.register(self._at_exit)

    def hold(self, stage: Stage, version: str, failed: Callable[[str], None]) -> None:
        """`failed` keeps the reason for the next run, since an app has no terminal to print to."""
        self._stage, self.version, self._failed = stage, version, failed

    def drop(self) -> None:
        if self._stage:
            self._stage.discard()
        self._stage, self.version = None, ""

    def commit(self) -> str:
        """Put the new version in place. Returns the line that says so."""
        done = _("DeepCode {version} is installed.").format(version=self.version)
        try:
            if self._stage:
                self._stage.commit()
        except (DeepCodeError, OSError) as error:
            with suppress(DeepCodeError):
                self._failed(str(unchanged(error)))
            raise unchanged(error) from None
        finally:
            self.drop()
        return done

    def _at_exit(self) -> None:
        if self._stage:
            try:
                line = self.commit()
            except DeepCodeError as error:
                line = f"deepcode: {error}"
            with suppress(OSError, ValueError):  # the terminal may have gone
                print(line, file=sys.stderr, flush=True)
        if self.arguments is not None:
            with suppress(OSError, ValueError):
                sys.stdout.flush()
            isolation = "-I" if sys.flags.isolated else "-P"
            os.execv(sys.executable, [sys.executable, isolation, "-m", "deepcode", *self.arguments])


def unchanged(error: Exception) -> DeepCodeError:
    """The error as the user is told it. It may quote a server or an installer."""
    text = str(error)
    if isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}."
    return DeepCodeError(printable(f"{text}\n{_('The installed version is as it was.')}"))


HANDOVER = Handover()
