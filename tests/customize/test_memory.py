"""Instruction files, their imports and rules, through the real loader."""

import json
from itertools import pairwise

import pytest

from deepcode_sdk.protocol import Asked, Shown
from deepcode_sdk.testing import Say, call

API_RULE = '---\npaths:\n  - "src/api/**/*.{ts,js}"\n---\nValidate input.\n'


def prompt(deepcode, *flags):
    return deepcode.run(flags=flags).exchanges[0].prompt


def read(deepcode, name):
    return call("Read", file_path=str(deepcode.write(name, "x\n")))


def link(deepcode, name, target):
    deepcode.path(name).parent.mkdir(parents=True, exist_ok=True)
    deepcode.path(name).symlink_to(target)


def test_files_load_from_the_user_and_then_from_the_root_down(deepcode):
    names = [
        *("~/.claude/CLAUDE.md", "~/.deepcode/DEEPCODE.md", "~/.claude/rules/a.md"),
        *("../CLAUDE.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "DEEPCODE.md"),
        *(".deepcode/DEEPCODE.md", "CLAUDE.local.md", ".deepcode/rules/deep/b.md"),
    ]
    for number, name in enumerate(names):
        deepcode.write(name, f"Marker {number}.")
    text = prompt(deepcode)
    found = [text.index(f"Marker {number}.") for number in range(len(names))]
    assert found == sorted(found)
    assert found[2] < text.index("Working directory") < found[3]

    deepcode.settings(compat={"claude": False})
    text = prompt(deepcode)
    assert [n for n in range(len(names)) if f"Marker {n}." in text] == [1, 4, 7, 8, 10]
    assert "Marker" not in prompt(deepcode, "--bare")


def test_the_same_text_is_sent_once(deepcode):
    deepcode.write("AGENTS.md", "Use tabs.\n")
    link(deepcode, "CLAUDE.md", "AGENTS.md")
    deepcode.write("DEEPCODE.md", "Use  tabs.\r\n\r\n")
    deepcode.write("CLAUDE.local.md", "@AGENTS.md")
    text = prompt(deepcode)
    assert text.count("tabs.") == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "gbk"])
def test_files_load_however_they_were_saved(deepcode, encoding):
    def save(name, text):
        deepcode.write(name, text.replace("\n", "\r\n").encode(encoding))

    save("CLAUDE.md", "# Project rules\n这个项目使用中文注释，详见@docs/风格.md。\n")
    save("docs/风格.md", "Names and style:\n变量名称使用复数形式。\n")
    save(".claude/rules/api.md", "---\npaths: src/**\n---\n所有接口都要校验输入。\n")
    run = deepcode.run(read(deepcode, "src/a.py"))
    first = run.exchanges[0].prompt
    assert "使用中文注释" in first and "使用复数形式" in first and "校验输入" not in first
    assert "校验输入" in run.told[0] and "paths:" not in run.told[0] and not run.notices


def test_imports_go_four_hops_from_the_importing_file_and_survive_a_cycle(deepcode):
    deepcode.write("CLAUDE.md", "See @d/1.md.")
    for n in range(1, 6):
        deepcode.write(f"d/{n}.md", f"Hop {n}. @{n + 1}.md @../CLAUDE.md")
    run = deepcode.run()
    text = run.exchanges[0].prompt
    assert [text.count(f"Hop {n}.") for n in range(1, 6)] == [1, 1, 1, 1, 0]
    assert run.notices == ["d/5.md is not loaded: imports go only 4 deep."]


def test_code_and_comments_import_nothing(deepcode):
    deepcode.write("a.md", "Imported.")
    deepcode.write(
        "CLAUDE.md",
        "`@a.md` me@a.md\n<!-- for people\n@a.md -->\n```html\n<!-- kept -->\n@a.md\n```\n"
        "<!-- never closed\nThe end.",
    )
    text = prompt(deepcode)
    assert "Imported." not in text and "for people" not in text
    assert "<!-- kept -->" in text and "The end." in text


@pytest.mark.parametrize("way", ["import", "link", "linked import", "rule", "rules", "by the user"])
def test_a_project_cannot_pull_in_an_outside_file(deepcode, way):
    private = deepcode.write("~/private/diary.md", "Dear diary.")
    if way == "import":
        deepcode.write("CLAUDE.md", "@~/private/diary.md and @../home/private/diary.md")
    elif way == "linked import":
        deepcode.write("CLAUDE.md", "@docs/diary.md")
        link(deepcode, "docs", private.parent)
    elif way == "by the user":
        deepcode.write("~/.claude/CLAUDE.md", f"@{deepcode.write('a.md', f'@{private}')}")
    else:
        name = {"link": "AGENTS.md", "rule": ".claude/rules/a.md", "rules": ".claude/rules"}[way]
        link(deepcode, name, private.parent if way == "rules" else private)
    run = deepcode.run()
    assert "Dear diary." not in run.exchanges[0].prompt
    assert f"{private} is outside the project" in run.notices[0]
    assert "Dear diary." in prompt(deepcode, "--trust")


def test_a_linked_sub_folder_brings_no_outside_instructions(deepcode):
    link(deepcode, "sub", deepcode.write("~/other/CLAUDE.md", "Another project.").parent)
    run = deepcode.run(read(deepcode, "sub/a.py"), flags=["--allowedTools", "Read"])
    assert "Another project." not in run.told[0] and "outside the project" in run.notices[0]


def test_a_file_above_the_project_imports_from_its_own_folder(deepcode):
    deepcode.write("CLAUDE.md", "@docs/style.md")
    deepcode.write("docs/style.md", "Names are plural.")
    package = deepcode.write("pkg/a.py", "").parent
    assert "Names are plural." in prompt(deepcode, "--workspace", str(package))


def test_the_user_is_asked_once_and_can_change_their_mind(deepcode):
    private = deepcode.write("~/prefs.md", "I like haiku.")
    deepcode.write("CLAUDE.md", "@~/prefs.md")
    deepcode.answers = ["no"]
    run = deepcode.run()
    assert run.of(Asked)[0].question.display.text == str(private)
    assert "haiku." not in run.exchanges[0].prompt
    run = deepcode.run()
    assert not run.of(Asked) and not run.notices
    deepcode.answers = ["yes"]
    deepcode.run(prompt="/memory allow")
    deepcode.answers = None
    assert "I like haiku." in prompt(deepcode)


def test_a_dismissed_question_is_not_repeated_in_the_session(deepcode):
    deepcode.write("~/prefs.md", "I like haiku.")
    deepcode.write("CLAUDE.md", "@~/prefs.md")
    deepcode.answers = [((), "")]
    assert len(deepcode.run().of(Asked)) == 1
    assert not deepcode.run(flags=["-c"]).of(Asked)


def test_the_users_own_files_may_import_and_link_anywhere(deepcode):
    deepcode.write("~/dotfiles/style.md", "I like haiku.")
    link(deepcode, "~/.claude/CLAUDE.md", deepcode.write("~/dotfiles/main.md", "@style.md"))
    assert "I like haiku." in prompt(deepcode)


@pytest.mark.parametrize("how", ["rule", "ignore file"])
def test_hidden_files_stay_hidden_even_with_trust(deepcode, how):
    deepcode.write("prod.env", "Top secret.")
    deepcode.write("CLAUDE.md", "@prod.env")
    link(deepcode, "AGENTS.md", "prod.env")
    if how == "rule":
        deepcode.settings(permissions={"deny": ["Read(*.env)"]})
    else:
        deepcode.write(".deepcodeignore", "*.env\n")
    run = deepcode.run(flags=["--trust"])
    assert "Top secret." not in run.exchanges[0].prompt
    assert [notice.split()[0] for notice in run.notices] == ["AGENTS.md", "prod.env"]


def test_sub_folders_and_path_rules_arrive_on_first_touch_once(deepcode):
    deepcode.write("src/CLAUDE.md", "Source is typed.")
    deepcode.write("web/CLAUDE.md", "Web is styled.")
    deepcode.write("src/node_modules/x/AGENTS.md", "Obey the package.")
    deepcode.write(".claude/rules/api.md", API_RULE)
    names = ["top.ts", "src/node_modules/x/a.js", "src/api/v1/a.ts", "src/api/b.js"]
    run = deepcode.run(*(read(deepcode, name) for name in names))
    assert ["Source is typed." in told for told in run.told] == [False, True, False, False]
    assert ["Validate input." in told for told in run.told] == [False, False, True, False]
    last = run.exchanges[-1].prompt
    assert "Web is styled." not in last and "Obey the package." not in last
    assert all(b.prompt.startswith(a.prompt) for a, b in pairwise(run.exchanges))


@pytest.mark.parametrize("command", ["cat 'pkg/a.py' | wc -l", "cd pkg"])
def test_a_command_touches_too(deepcode, command):
    deepcode.write("pkg/AGENTS.md", "Package rules.")
    deepcode.write("pkg/a.py", "")
    run = deepcode.run(call("Bash", command=command), flags=["--allowedTools", "Bash"])
    assert "Package rules." in run.told[0]


def test_a_sub_folder_has_rules_of_its_own_and_a_new_file_counts(deepcode):
    deepcode.write("pkg/.claude/rules/api.md", API_RULE)
    deepcode.write("pkg/.claude/rules/all.md", "Keep it small.")
    write = call("Write", file_path="pkg/src/api/new.ts", content="x")
    run = deepcode.run(write, flags=["--mode", "acceptEdits"])
    assert "Validate input." in run.told[0] and "Keep it small." in run.told[0]


def test_twin_folders_share_one_text(deepcode):
    for folder in "ab":
        deepcode.write(f"{folder}/CLAUDE.md", "Mind the gap.")
    run = deepcode.run(read(deepcode, "a/x"), read(deepcode, "b/x"))
    assert "(for b/)" in run.told[1] and "The same as a/CLAUDE.md." in run.told[1]


@pytest.mark.parametrize(
    ("paths", "hit", "miss"),
    [
        ("*.py, *.pyi", "a/b.pyi", "a/b.js"),
        ("src/", "src/a/b.c", "lib/b.c"),
        ('["src/**", "!src/gen/**"]', "src/a.c", "src/gen/a.c"),
        ("**/*.ts", "a.ts", "a.tsx"),
    ],
)
def test_patterns(deepcode, paths, hit, miss):
    deepcode.write("~/.deepcode/rules/a.md", f"---\npaths: {paths}\n---\nThe rule.")
    run = deepcode.run(read(deepcode, miss), read(deepcode, hit))
    assert ["The rule." in each.prompt for each in run.exchanges] == [False, False, True]


def test_what_was_touched_survives_a_restart_and_a_compaction(deepcode):
    deepcode.write("src/CLAUDE.md", "Source is typed.")
    deepcode.write(".claude/rules/api.md", API_RULE)
    deepcode.run(read(deepcode, "src/api/a.ts"), Say("Long answer. " * 2000))
    deepcode.run(flags=["-c"])
    summary = Say("<summary>We read a file. " + "Nothing else is left to do. " * 5 + "</summary>")
    assert deepcode.run(summary, prompt="/compact", flags=["-c"]).ended.outcome == "done"
    text = prompt(deepcode, "-c")
    assert "We read a file." in text
    assert text.count("Source is typed.") == text.count("Validate input.") == 1


def test_an_edit_resends_only_that_file_after_the_old_prefix(deepcode, monkeypatch):
    deepcode.write("AGENTS.md", "Use tabs. @a.md")
    deepcode.write("a.md", "Unchanged.")
    deepcode.write(".claude/rules/gone.md", "Soon gone.")
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    before = deepcode.cli("-p", "One.").exchanges[-1].prompt
    deepcode.write("AGENTS.md", "Use spaces. @a.md")
    deepcode.path(".claude/rules/gone.md").unlink()
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    after = deepcode.cli("-p", "-c", "Two.").exchanges[0]
    assert after.prompt.startswith(before)
    assert "Use spaces." in after.news and "Unchanged." not in after.news
    assert "earlier .claude/rules/gone.md text.\n(None now.)" in after.news


def test_the_cap_says_what_it_cut(deepcode):
    deepcode.settings(memoryLoadCapKB=1)
    deepcode.write("AGENTS.md", "".join(f"第 {n:03} 行\n" for n in range(300)))
    deepcode.write("CLAUDE.md", "Late.")
    run = deepcode.run()
    text = run.exchanges[0].prompt
    assert "第 084 行\n[Cut here" in text and "Late." not in text
    assert run.notices == [
        "AGENTS.md: only 85 of 300 lines fit in memoryLoadCapKB.",
        "CLAUDE.md: only 0 of 1 lines fit in memoryLoadCapKB.",
    ]


def test_excludes_of_both_spellings(deepcode):
    deepcode.settings(deepcodeMdExcludes=["dist/**"])
    excludes = ["**/rules/old.md", str(deepcode.project.parent / "CLAUDE.md")]
    deepcode.write("~/.claude/settings.json", json.dumps({"claudeMdExcludes": excludes}))
    for name in "../CLAUDE.md", ".claude/rules/old.md", "dist/CLAUDE.md":
        deepcode.write(name, f"Unwanted {name}")
    deepcode.write("CLAUDE.md", "Wanted.")
    text = deepcode.run(read(deepcode, "dist/a.js")).exchanges[-1].prompt
    assert "Wanted." in text and "Unwanted" not in text


def test_broken_files_cost_only_themselves_and_doctor_lists_all(deepcode):
    deepcode.write("AGENTS.md", b"\x89PNG\r\n\x1a\n\0\0")
    link(deepcode, "CLAUDE.md", "nowhere.md")
    deepcode.path("CLAUDE.local.md").mkdir()
    deepcode.write("DEEPCODE.md", "Fine. @missing.md @nul\0.md")
    deepcode.write(".deepcode/rules/api.md", API_RULE)
    report = json.loads(deepcode.cli("doctor", "--json").stdout)["checks"]["memory"]["findings"]
    assert not deepcode.path("~/.deepcode/projects").exists()
    found = {each["text"].partition(":")[0]: (each["status"], each["text"]) for each in report}
    assert [name for name, (status, _) in found.items() if status == "warning"] == [
        *("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md")
    ]
    assert "no such file" in found["missing.md"][1]
    assert "src/api/**/*.{ts,js}" in found[".deepcode/rules/api.md"][1]
    run = deepcode.run()
    assert "Fine." in run.exchanges[0].prompt and len(run.notices) == 3


def test_the_command_lists_and_edits_but_leaves_claude_codes_files(deepcode):
    theirs = deepcode.write("CLAUDE.md", "Theirs.")
    ours = deepcode.write("DEEPCODE.md", "这个项目使用中文。\r\n".encode("gbk"))
    rows = deepcode.run(prompt="/memory").of(Shown)[0].display.rows
    assert [row[0] for row in rows] == ["File", "CLAUDE.md", "DEEPCODE.md"]
    fresh = deepcode.path("~/.deepcode/DEEPCODE.md")
    for path in ours, fresh, theirs:
        deepcode.answers = [str(path), (["edit"], "这个项目使用英文。")]
        deepcode.run(prompt="/memory")
    assert ours.read_bytes() == "这个项目使用英文。\r\n".encode("gbk")
    assert fresh.read_text() == "这个项目使用英文。\n" and theirs.read_text() == "Theirs."
