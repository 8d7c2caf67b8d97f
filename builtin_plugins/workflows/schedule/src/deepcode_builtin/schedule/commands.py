"""`/loop` and `/schedule`."""

from deepcode_builtin.schedule import timers_of, times, wording
from deepcode_builtin.schedule.drafting import checked_prompt
from deepcode_builtin.schedule.jobs import Jobs
from deepcode_builtin.schedule.timers import UNATTENDED_DAYS, Timer, command_in, new_id
from deepcode_builtin.schedule.tools import cancel, scheduled
from deepcode_sdk import Context, DeepCodeError, Display, Prompt
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
SHORTEST_SECONDS = 10


async def loop(ctx: Context, arguments: str) -> Display | Prompt | str:
    timers = timers_of(ctx)
    match arguments.split():
        case [] | ["list"]:
            return wording.table(Jobs(ctx.home), timers.all.values())
        case ["stop"]:
            timers.remove(*timers.all)
            return _("No loop is running now.")
        case ["stop", name]:
            return cancel(ctx, name)
    every, prompt = times.split_interval(arguments.strip())
    found = command_in(ctx, prompt := checked_prompt(prompt))
    if found and (every is None or found[0].name == "loop"):
        raise DeepCodeError(
            _("A command needs an interval, and cannot be /loop: /loop 10m /review")
        )
    if every is None:
        return Prompt(prompt, context=(loop_skill(ctx),))
    if not SHORTEST_SECONDS <= every < UNATTENDED_DAYS * times.DAY:
        text = _("The interval must be {least} s or more, and under {most} days. See /schedule.")
        raise DeepCodeError(text.format(least=SHORTEST_SECONDS, most=UNATTENDED_DAYS))
    schedule = f"every {times.span(every)}"
    timer = Timer(new_id(), schedule, prompt, timers.clock(), every=every, by_user=True)
    timers.add(timer)
    text = _("It runs now and every {span} while this session is open. To end it: /loop stop {id}")
    return text.format(span=times.span(every), id=timer.id)


async def schedule(ctx: Context, arguments: str) -> Display | Prompt | str:
    jobs = Jobs(ctx.home)
    match arguments.split():
        case [] | ["list"]:
            return wording.table(jobs, scheduled(ctx))
        case ["remove" | "delete", name]:
            return cancel(ctx, name)
        case ["show", name]:
            return wording.details(jobs, jobs.find(name))
    return Prompt(arguments, context=(schedule_skill(ctx),))


def loop_skill(ctx: Context) -> str:
    return prompt_file(__file__, "loop.md")


def schedule_skill(ctx: Context) -> str:
    return prompt_file(__file__, "schedule.md").format(now=times.written(timers_of(ctx).clock()))
