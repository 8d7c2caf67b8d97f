"""The service that gets the user's attention. It may be absent: use `ctx.find(Notifier)`."""

from typing import Protocol

__all__ = ["Notifier"]


class Notifier(Protocol):
    """Sends by `preferredNotifChannel`, after the user's `Notification` hooks have run."""

    async def send(self, kind: str, message: str) -> bool:
        """`kind` is the hooks' `notification_type`. Tells whether it was shown anywhere."""
