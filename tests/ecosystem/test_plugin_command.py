import json


def test_disabling_bash_removes_the_tool_and_enabling_brings_it_back(deepcode):
    path = deepcode.write("~/.deepcode/settings.json", '// mine\n{"effortLevel": "low"}')
    assert deepcode.cli("plugin", "disable", "bash").code == 0
    listed = json.loads(deepcode.cli("plugin", "list", "--json").stdout)
    assert {item["name"]: item["status"] for item in listed}["bash"] == "disabled"
    assert "Bash" not in deepcode.run().exchanges[0].tools
    assert deepcode.cli("plugin", "enable", "bash").code == 0
    assert "Bash" in deepcode.run().exchanges[0].tools
    assert path.read_text() == '// mine\n{"effortLevel": "low"}'


def test_disabling_what_others_need_says_so(deepcode):
    assert "read needs Files" in deepcode.cli("plugin", "disable", "files").stderr


def test_a_misspelt_name_changes_nothing(deepcode):
    done = deepcode.cli("plugin", "disable", "bsah")
    assert done.code == 1 and "Did you mean bash?" in done.stderr
    assert not deepcode.path("~/.deepcode/settings.json").exists()


def test_the_list_shows_why_a_plugin_failed(deepcode, install):
    install("broken", "import no_such_module")
    (line,) = [x for x in deepcode.cli("plugin", "list").stdout.splitlines() if "broken" in x]
    assert "failed" in line and "no_such_module" in line
