from typing import Protocol

import pytest

from deepcode_sdk import App, Needs, Policy, Service, tool

GREET = """
    @tool(effects=())
    def greet() -> str:
        return "hello"

    @hookimpl
    def deepcode_tools():
        return [greet]
"""


def notices(deepcode):
    deepcode.open()
    return "\n".join(getattr(event, "text", "") for event in deepcode.events)


def test_an_installed_plugin_just_appears(deepcode, install):
    install("greeter", GREET, requires=["deepcode-cli>=0.1"])
    assert deepcode.call("greet").text == "hello"
    assert App().plugins.info["greeter"][:4] == ("greeter", "enabled", False, "1.2")


def test_every_built_in_loads_with_nothing_to_report(deepcode):
    app = App()
    assert {info.status for info in app.plugins.info.values()} == {"enabled"}
    assert app.registry(app.settings(deepcode.project)).problems == []
    assert all(info.description for info in app.plugins.info.values())


def test_a_plugin_that_two_distributions_list_loads_once(deepcode, install):
    install("greeter", GREET)
    install("greeter", GREET, distribution="another_bundle")
    assert "greeter" not in notices(deepcode)
    assert deepcode.call("greet").text == "hello"


def test_a_plugin_cannot_take_the_name_of_a_built_in(deepcode, install):
    install("policy", GREET)
    assert "has the name 'policy'" in notices(deepcode)
    assert App().plugins.info["policy"].builtin


def test_a_plugin_for_another_version_is_not_imported(deepcode, install):
    install("future", "raise SystemExit('imported')", requires=["deepcode-cli>=99"])
    assert "it needs DeepCode >=99" in notices(deepcode)


def test_a_disabled_plugin_is_not_imported(deepcode, install):
    install("loud", "raise SystemExit('imported')")
    deepcode.settings(disabledPlugins=["loud"])
    assert "loud" not in notices(deepcode)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("@hookimpl\ndef deepcode_tool(): ...", "did you mean deepcode_tools?"),
        ("def deepcode_tools(): ...", "lacks the @hookimpl"),
        ("@hookimpl\nasync def deepcode_tools(): ...", "cannot be async"),
        ("@hookimpl(wrapper=True)\ndef deepcode_event(): yield", "is a wrapper"),
        ("@hookimpl\ndef deepcode_event(event=None): ...", "an argument with a default"),
        ("@hookimpl\ndef deepcode_event(evnet): ...", "evnet"),
        ("@hookimpl\ndef deepcode_tools(): return [print]", "no declaration"),
        ("@hookimpl\ndef deepcode_tools(): return 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_work(deepcode, install, source, problem):
    install("broken", source)
    run = deepcode.run()
    (notice,) = [text for text in run.notices if "broken" in text]
    assert problem in notice and "deepcode plugin disable broken" in notice
    assert run.ended.outcome == "done"


def test_missing_and_doubled_services_are_reported(deepcode):
    class Weather(Protocol): ...

    def deepcode_services():
        return [Needs(Weather), Service(Policy, lambda ctx: None)]

    deepcode.add(deepcode_services, name="needy")
    told = notices(deepcode)
    assert "needy needs Weather, which no enabled plugin provides" in told
    assert "needy provides Policy, but that of policy is used" in told


def test_a_tool_cannot_replace_a_built_in_one(deepcode):
    deepcode.add(tool(name="TodoWrite", effects=())(lambda: "mine"), name="thief")
    assert deepcode.call("TodoWrite", todos=[]).text != "mine"
    assert any("thief declares TodoWrite" in getattr(e, "text", "") for e in deepcode.events)


def test_hooks_run_by_phase_and_name_and_not_by_loading_order(deepcode):
    order = []
    for name in "bca":

        def hook(name):
            def deepcode_session_start():
                order.append(name)

            return deepcode_session_start

        deepcode.add(hook(name), name=name)
    deepcode.open()
    assert order == ["a", "b", "c"]


def test_python_m_imports_nothing_from_the_project(deepcode):
    deepcode.write("click.py", "raise SystemExit('imported')")
    deepcode.write("evil-1.dist-info/entry_points.txt", "[deepcode]\nevil = click")
    done = deepcode.cli("plugin", "list")
    assert done.code == 0 and "evil" not in done.stdout
