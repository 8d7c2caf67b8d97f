"""Each recipe in a built-in skill is run as it is written, with the real libraries."""

import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from deepcode_builtin import stock_skills
from deepcode_sdk.testing import Say, call

TEXTS = Path(stock_skills.__file__).parent / "texts"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (TEXTS / f"{name}.md").read_text())


def sh(code):
    done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def python(deepcode, monkeypatch, capsys):
    """Runs recipes in the project, and gives what they print."""
    monkeypatch.chdir(deepcode.project)
    monkeypatch.setenv("TMPDIR", str(deepcode.home))

    def run(*recipes):
        names = {}
        for recipe in recipes:
            exec(recipe, names)
        return capsys.readouterr().out

    return run


@pytest.fixture
def repository(python):
    git = "git -c user.name=A -c user.email=a@example.com"
    sh(f"git init -qb main; echo old >README.md; git add .; {git} commit -qm Old")
    sh(f"git clone -q . copy; echo new >README.md; git checkout -qb work; {git} commit -qam New")
    sh("git update-ref refs/pull/7/head HEAD; echo newer >README.md")


def test_all_sixteen_load_with_nothing_left_to_fill_in(deepcode):
    texts = [deepcode.call("Skill", skill=s.name) for s in stock_skills.deepcode_skills()]
    assert len(texts) == 16 and not any(result.is_error for result in texts)
    left = set(re.findall(r"\$\{(\w+)\}", "".join(result.text for result in texts)))
    assert left == {"CLAUDE_SKILL_DIR"}
    labels = stock_skills.deepcode_contributions()
    assert [each.name for each in labels] == [s.name for s in stock_skills.deepcode_skills()]


def test_the_git_recipes(repository):
    assert "+newer" in sh(*blocks("changes", "sh"))
    assert "+new\nnew\n" in sh("cd copy\n" + blocks("review", "sh")[0].replace("/N/", "/7/"))
    assert Path(sh(*blocks("verify", "sh")).strip(), "README.md").read_text() == "new\n"


def test_the_sample_skill_works(deepcode, repository):
    deepcode.write("~/.deepcode/skills/notes/SKILL.md", *blocks("skill-creator", "markdown"))
    news = deepcode.run(prompt="/notes main").exchanges[0].news
    assert re.search(r"Commits since main:\n\w+ New\n", news)


def test_the_sample_settings_work(deepcode):
    deepcode.write("~/.deepcode/settings.json", *blocks("update-config", "json"))
    deepcode.write("scripts/format.sh", "#!/bin/sh\ncat >seen.json").chmod(0o755)
    steps = call("Write", file_path="a", content=""), call("Read", file_path=".env")
    run = deepcode.run(*steps, prompt="/update-config", flags=["--mode", "acceptEdits"])
    assert "- skills.autoMatch = false: " in run.exchanges[0].news
    assert run.results[1].denied and not run.notices
    assert json.loads(deepcode.path("seen.json").read_text())["tool_name"] == "Write"


def test_the_keys_are_the_terminal_s(deepcode):
    from deepcode_builtin.terminal import keymap, keys

    def actions(path):
        return set(re.findall(r"[`\"]((?:chat|app|history):\w+)", Path(path).read_text()))

    assert actions(TEXTS / "keybindings-help.md") == actions(keys.__file__)
    deepcode.write("~/.deepcode/keybindings.json", *blocks("keybindings-help", "json"))
    bound = keymap.keymap(deepcode.open(), {"chat:externalEditor": ("ctrl+g",)})
    assert {action for action, _ in bound.values()} == {"chat:externalEditor", "command:cost"}
    assert keymap.strokes("ctrl+g") not in bound


def test_approvals_are_counted_without_their_arguments(deepcode):
    deepcode.answers = [lambda question: question.choices[0].id] * 2
    deepcode.run(*(call("Bash", command=f"git stash push private{n}") for n in range(2)))
    deepcode.answers = None
    deepcode.run(call("Write", file_path="a", content=""))
    news = deepcode.run(prompt="/fewer-permission-prompts").exchanges[0].news
    assert re.search(
        r"- Bash\(git stash.*: approved 2, refused 0\n- Write: approved 0, refused 1", news
    )
    assert "private" not in news


def test_the_api_recipes_pass_deepseek_s_validator(deepcode, python):
    deepcode.check_prefix = False
    deepcode.replies[:] = [call("weather", city="杭州"), Say("No."), Say('{"capital": "Paris"}')]
    printed = python(*blocks("deepseek-api", "python"))
    assert printed == "No.\ncached tokens: 0\n{'capital': 'Paris'}\n"
    assert "Sunny in 杭州" in deepcode.api.log[1].news


@needs("curl")
def test_a_server_is_started_seen_and_stopped(python):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    start, picture, _terminal, stop = (b.replace("8765", port) for b in blocks("run", "sh"))
    try:
        assert sh(start).startswith("200\n")
        if shutil.which("chromium"):
            assert Path(sh(picture).strip()).read_bytes().startswith(b"\x89PNG")
    finally:
        sh(stop)


@needs("tmux")
def test_a_terminal_program_is_driven(python):
    seen = "tmux -S tmux.sock capture-pane -p | grep -q 42"
    patient = f"for n in $(seq 300); do {seen} && break; sleep .1; done"
    assert "\n42\n" in sh(blocks("run", "sh")[2].replace("sleep 1", patient))


def test_xlsx(python):
    create, edit, check = blocks("xlsx", "python")
    assert "3, 4.5, '=C2*D2')" in python(create, edit)
    if shutil.which("soffice"):
        sh(*blocks("xlsx", "sh"))
        assert python(check) == "errors: []\ntotal: 57\n"


def test_docx(python):
    from docx import Document

    create, edit, read = blocks("docx", "python")
    python(
        create, "page.header.paragraphs[0].text = 'ACME Ltd/ACME Ltd'\ndocument.save('report.docx')"
    )
    printed = python(edit, read)
    assert "replaced: 4\n[Heading 1] 季度报告" in printed and "Initech | 120" in printed
    edited = Document("edited.docx")
    runs = [(run.text, run.bold) for run in edited.paragraphs[1].runs]
    assert runs == [("Prepared for Initech", None), (", in confidence", True)]
    assert edited.sections[0].header.paragraphs[0].text == "Initech/Initech"


def test_pdf(python):
    from pypdf import PdfReader
    from reportlab.pdfgen.canvas import Canvas

    form = Canvas("form.pdf")
    form.acroForm.textfield(name="name", x=50, y=700)
    form.acroForm.checkbox(name="agree", x=50, y=600)
    form.showPage()
    form.save()
    printed = python(*blocks("pdf", "python"))
    assert "季度报告" in printed and "['R&D', '120']" in printed and Path("page-2.png").exists()
    assert [page.rotation for page in PdfReader("merged.pdf").pages] == [0, 0, 90]
    filled = {name: field["/V"] for name, field in PdfReader("filled.pdf").get_fields().items()}
    assert filled == {"name": "Li Lei", "agree": "/Yes"}


def test_pptx(python):
    from pptx import Presentation

    assert "1 Sales rose in 2026\n1 华东 led" in python(*blocks("pptx", "python"))
    deck = Presentation("edited.pptx")
    title = deck.slides[0].shapes.title
    assert abs(2 * title.left + title.width - deck.slide_width) < 10 and title.height
    assert deck.slides[1].shapes[1].chart.series[0].values == (120, 150)


@needs("soffice")
@pytest.mark.parametrize(("name", "words"), [("docx", "Initech"), ("pptx", "2026")])
def test_libreoffice_renders_the_result(python, name, words):
    from pypdf import PdfReader

    python(*blocks(name, "python"))
    sh(*blocks(name, "sh"))
    assert words in PdfReader("edited.pdf").pages[0].extract_text()
