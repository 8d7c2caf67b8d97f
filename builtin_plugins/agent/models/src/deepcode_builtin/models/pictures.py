"""Takes old images out of the history before they make every request fail."""

from collections.abc import Sequence

from attrs import evolve

from deepcode_sdk import Context, Message, Rebase, Retry
from deepcode_sdk.i18n import translator
from deepcode_sdk.images import MAX_BYTES
from deepcode_sdk.models import Models

_ = translator(__file__)
MAX_IMAGES = 600
MAX_ENCODED_BYTES = 36 << 20  # of a request's 48 MiB; a full window of text takes up to 10
_NOTE = "[An image was removed from the conversation here.]"


def thin_out(ctx: Context) -> list[Rebase]:
    """Past a limit, keep the newest half, so that the cache is lost only rarely."""
    messages = ctx.log.messages
    sizes = [min(len(image.data), MAX_BYTES * 4 // 3) for m in messages for image in m.images]
    within = len(sizes) <= MAX_IMAGES and sum(sizes) <= MAX_ENCODED_BYTES
    if within or not ctx.get(Models).choose().model.images:
        return []
    count, total = len(sizes), 0
    while len(sizes) - count < MAX_IMAGES // 2 and total < MAX_ENCODED_BYTES // 2:
        count -= 1
        total += sizes[count]
    text = _("A request cannot hold so many images, so the {n} oldest were left out.")
    ctx.notify(text.format(n=count))
    return [Rebase("images", _without_oldest(messages, count))]


def drop_refused(ctx: Context) -> Retry | None:
    """The service refuses images that its model was said to take, and would go on refusing."""
    messages = ctx.log.messages
    if not (count := sum(len(message.images) for message in messages)):
        return None
    text = _(
        "The service refused an image, so the images were left out. If this model cannot see"
        " any, set its `images` to false in the settings."
    )
    ctx.notify(text, "warning")
    ctx.log.rebase("images", history=_without_oldest(messages, count))
    return Retry(0, 2)


def _without_oldest(messages: Sequence[Message], count: int) -> tuple[Message, ...]:
    history = []
    for message in messages:
        if dropped := min(count, len(message.images)):
            count -= dropped
            text = f"{message.text}\n{_NOTE}".lstrip("\n")
            message = evolve(message, text=text, images=message.images[dropped:])
        history.append(message)
    return tuple(history)
