"""The `Updates` service: it checks for, downloads and stages a release."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Literal

from packaging.version import Version

from deepcode_builtin.updates import apps, checkouts, installation, record, versions
from deepcode_builtin.updates.handover import HANDOVER, unchanged
from deepcode_builtin.updates.record import Record
from deepcode_builtin.updates.stage import Stage
from deepcode_builtin.updates.versions import Tag
from deepcode_sdk import App, Context, DeepCodeError, Settings, __version__
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Event, Notice
from deepcode_sdk.releases import Release, Releases
from deepcode_sdk.updates import Offer, Status

_ = translator(__file__)
WORKFLOW = "release.yml"
MIN_INTERVAL_SECONDS, RETRY_SECONDS = 300, 1800
_REPOSITORY = r"(?:gh:|https://github\.com/)?(\w[\w-]*/(?!\.+/?$)[\w.-]+?)(?:\.git)?/?"


class Work:
    """What this process is doing about an update. After a failure, `refresh` rests a while."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.state: Literal["", "downloading", "installing"] = ""
        self.version, self.progress, self.problem, self.rest_until = "", 0.0, "", 0.0

    def advance(self, share: float) -> None:
        self.progress = share


WORK = Work()


def own_settings(app: App) -> Settings:
    """The user's alone: a project, even a trusted one, has no say in what DeepCode becomes. What
    is wrong in them is passed over, since a new version may be what understands it."""
    return app.settings("/", options={"setting_sources": "user", "tolerant": True})


class Updater:
    def __init__(self, ctx: Context, channel: str = "") -> None:
        self._ctx, self._channel, self.here = ctx, channel, installation.find()

    @property
    def settings(self) -> Settings:
        return own_settings(self._ctx.app)

    @property
    def current(self) -> Version:
        tag = checkouts.newest_tag(self.here.root) if self.here.kind == "checkout" else None
        return max(Version(__version__), tag.version) if tag else Version(__version__)

    def known(self) -> Record:
        """What the last check found. Raises the reason if updates are off."""
        settings = self.settings
        if settings["offline"] or self._ctx.settings["offline"]:
            raise DeepCodeError(_("Updates are off, by DEEPCODE_OFFLINE or the offline setting."))
        if not (named := settings["update.repository"].strip()):
            problem = _(
                "Updates are off until your own settings name the repository of the releases:"
                " deepcode config set update.repository OWNER/NAME"
            )
            raise DeepCodeError(problem)
        if not (match := re.fullmatch(_REPOSITORY, named, re.ASCII)):
            problem = _("update.repository must be OWNER/NAME on GitHub, and is {text}.")
            raise DeepCodeError(problem.format(text=repr(named)))
        return record.read(settings.home, match[1])

    def newer(self) -> list[Tag]:
        """The channel's releases that this version lacks, newest first."""
        channel, current = self._channel or self.settings["update.channel"], self.current
        return [t for t in self.known().by_tag() if t.within(channel) and t.version > current]

    def status(self) -> Status:
        channel = self._channel or self.settings["update.channel"]
        status = Status("current", str(self.current), channel=channel, installer=self.here.kind)
        try:
            known, newer = self.known(), self.newer()
        except DeepCodeError as error:
            return status._replace(state="off", problem=str(error))
        status = status._replace(
            mandatory=any(tag.mandatory for tag in newer),
            problem=WORK.problem or known.problem,
            checked=known.checked,
        )
        if HANDOVER.version:
            return status._replace(state="installed", version=HANDOVER.version, progress=1)
        if WORK.state:
            return status._replace(state=WORK.state, version=WORK.version, progress=WORK.progress)
        if not newer:
            return status
        ready = self._path(newer[0]).is_file()
        status = status._replace(version=str(newer[0].version), progress=int(ready))
        return status._replace(state="ready" if ready else "available")

    async def refresh(self) -> Status:
        if not WORK.lock.locked():
            with suppress(DeepCodeError):  # the status tells of it
                await self._catch_up()
        return self.status()

    async def check(self) -> Status:
        known = self.known()._replace(checked=time.time(), problem="")
        try:
            async with self._own_context() as own:
                found = await own.get(Releases).recent(known.repository)
            known = known._replace(releases=tuple(r for r in found if versions.parse(r.tag)))
        except DeepCodeError as error:
            record.write(self._ctx.home, known._replace(problem=str(error)))
            raise
        record.write(self._ctx.home, known)
        return self.status()

    async def offers(self) -> Sequence[Offer]:
        if self._is_due(MIN_INTERVAL_SECONDS) or self.known().problem:
            await self.check()
        return [
            Offer(str(tag.version), tag.name, tag.channel, tag.mandatory, r.published, r.notes)
            for tag, r in self.known().by_tag().items()
        ]

    async def install(self, version: str = "", quietly: bool = False) -> Status:
        self.known()
        if self.here.kind == "shared":
            problem = _(
                "This DeepCode is not in an environment of its own, so it cannot be replaced"
                " safely. Run /migrate-installer in a session, or reinstall it by hand."
            )
            raise DeepCodeError(problem)
        async with WORK.lock:
            if HANDOVER.version and not (version or self._channel):
                return self.status()
            if not version and not self.newer():
                await self.check()
            newest = next(iter(self.newer()), None)
            if not version and not newest:
                return self.status()
            tag, release = await self.find(version or (newest.name if newest else ""))
            if str(tag.version) != HANDOVER.version:
                async with self._working(tag, quietly) as own:
                    await self._stage(own, tag, release, chosen=bool(version))
                known = self.known()
                latest = max(
                    (t for t in known.by_tag() if t.within(self.status().channel)), default=tag
                )
                declined = latest.name if tag < latest else ""
                record.write(self._ctx.home, known._replace(declined=declined))
        return self.status()

    def relaunch(self, arguments: Sequence[str]) -> None:
        HANDOVER.arguments = list(arguments)

    async def find(self, version: str) -> tuple[Tag, Release]:
        known = self.known()
        if (tag := versions.named(version)) is None:
            problem = _("{text} is no version. Write one as 0.2.1 or v0.3.0-beta.1.")
            raise DeepCodeError(problem.format(text=repr(version[:80])))
        if (release := known.by_tag().get(tag)) is None:
            async with self._own_context() as own:
                release = await own.get(Releases).tagged(known.repository, tag.name)
        if release is None or release.tag != tag.name:
            problem = _("{repository} has no release {tag}. See: deepcode upgrade --list")
            raise DeepCodeError(problem.format(repository=known.repository, tag=tag.name))
        return tag, release

    async def _catch_up(self) -> None:
        settings = self.settings
        if (hours := settings["update.checkIntervalHours"]) > 0:
            seconds = min(hours * 3600, RETRY_SECONDS) if self.known().problem else hours * 3600
            if self._is_due(max(seconds, MIN_INTERVAL_SECONDS)):
                async with WORK.lock:
                    await self.check()
        state, newer = self.status().state, self.newer()
        if not newer or time.time() < WORK.rest_until or self.here.kind == "shared":
            return
        if state == "available" and settings["update.autoDownload"]:
            async with WORK.lock, self._working(newer[0], quietly=True) as own:
                await self._download(own, *await self.find(newer[0].name))
        declined = newer[0].name == self.known().declined and not self.status().mandatory
        automatic = settings["update.autoInstallOnQuit"] and self.here.kind != "checkout"
        if automatic and not declined and self.status().state == "ready":
            await self.install(quietly=True)

    def _remember(self, problem: str) -> None:
        record.write(self._ctx.home, self.known()._replace(problem=problem))

    def _is_due(self, seconds: float) -> bool:
        return not 0 <= time.time() - self.known().checked < seconds

    def _path(self, tag: Tag) -> Path:
        name = tag.app if self.here.kind == "app" else tag.wheel
        return record.download_path(self._ctx.home, tag, name)

    async def _download(self, own: Context, tag: Tag, release: Release) -> str:
        if (path := self._path(tag)).name not in release.assets:
            problem = _("The release {tag} has no {name}.")
            raise DeepCodeError(problem.format(tag=tag.name, name=path.name))
        commit = await own.get(Releases).fetch(release, path, WORKFLOW, WORK.advance)
        record.prune(own.home, [tag, versions.named(__version__)])
        return commit

    async def _stage(self, own: Context, tag: Tag, release: Release, chosen: bool) -> None:
        from deepcode_builtin.updates import environments

        HANDOVER.drop()
        stage, source = Stage(self.here), self._path(tag)
        try:
            commit = await self._download(own, tag, release)
            WORK.state, WORK.progress = "installing", 1
            if self.here.kind == "checkout":
                source = await checkouts.prepare(own, stage, tag, release, commit, chosen)
            prepare = apps.prepare if self.here.kind == "app" else environments.prepare
            await prepare(own, stage, tag, source)
        except BaseException:
            stage.discard()
            raise
        HANDOVER.hold(stage, str(tag.version), self._remember)

    @asynccontextmanager
    async def _working(self, tag: Tag, quietly: bool) -> AsyncIterator[Context]:
        WORK.state, WORK.version = "downloading", str(tag.version)
        WORK.progress, WORK.problem = 0, ""
        try:
            async with self._own_context(quietly) as own:
                yield own
        except (DeepCodeError, OSError) as error:
            WORK.problem, WORK.rest_until = str(unchanged(error)), time.time() + RETRY_SECONDS
            raise DeepCodeError(WORK.problem) from None
        finally:
            WORK.state = ""

    @asynccontextmanager
    async def _own_context(self, quietly: bool = True) -> AsyncIterator[Context]:
        """The services under the user's settings: their mirror, trust root and variables."""

        def forward(event: Event) -> None:
            if isinstance(event, Notice) and not quietly:
                self._ctx.notify(event.text, event.level)

        async with self._ctx.app.context(self.settings) as own:
            own.listen(forward)
            yield own
