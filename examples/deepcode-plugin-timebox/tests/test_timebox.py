import asyncio

from deepcode_sdk import StatusLine


def test_the_status_line_follows_the_command(deepcode):
    async def after(*commands):
        async with deepcode.session() as session:
            part = session.ctx.registry.find(StatusLine, "timebox")
            return [(await session.run(c)) and await part.render(session.ctx) for c in commands]

    deepcode.settings(timebox={"minutes": 40})
    lines = asyncio.run(after("/timebox", "/timebox 0", "/timebox soon", "/timebox off"))
    assert lines == ["40 min left", "0 min over", "0 min over", ""]
