"""The skills that come with DeepCode."""

from functools import partial

from deepcode_sdk import Skill, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.skills import SkillLabel

_ = translator(__file__)
# Every request pays for these words.
_FOR_MODEL = {
    "init": "write the project's DEEPCODE.md",
    "skill-creator": "create or improve a skill or slash command",
    "code-review": "find bugs in local changes",
    "security-review": "find vulnerabilities in a branch",
    "review": "review a pull request",
    "verify": "prove a change works in the running app",
    "run": "start the app, take a screenshot",
    "keybindings-help": "change DeepCode's keys",
    "update-config": "change DeepCode's settings, permissions, hooks",
    "fewer-permission-prompts": "allow often-approved commands",
    "consolidate-memory": "tidy your saved memory",
    "deepseek-api": "write or port code that calls DeepSeek",
    "xlsx": "Excel files",
    "docx": "Word files",
    "pdf": "PDF files",
    "pptx": "PowerPoint files",
}


@hookimpl
def deepcode_skills() -> list[Skill]:
    load = lazy("deepcode_builtin.stock_skills.loading:text")
    return [Skill(name, about, partial(load, name)) for name, about in _FOR_MODEL.items()]


@hookimpl
def deepcode_contributions() -> list[SkillLabel]:
    return [
        SkillLabel("init", _("Write a DEEPCODE.md for this project.")),
        SkillLabel("skill-creator", _("Create or improve a skill or a command."), _("[IDEA]")),
        SkillLabel("code-review", _("Look for bugs in your changes."), _("[PATH|RANGE]")),
        SkillLabel("security-review", _("Look for vulnerabilities in this branch."), _("[RANGE]")),
        SkillLabel("review", _("Review a pull request."), _("[NUMBER|URL]")),
        SkillLabel("verify", _("Check a change in the running program."), _("[CHANGE]")),
        SkillLabel("run", _("Start this project, and look at it.")),
        SkillLabel("keybindings-help", _("Change the terminal's keys."), _("[WISH]")),
        SkillLabel("update-config", _("Change settings, permissions or hooks."), _("[WISH]")),
        SkillLabel("fewer-permission-prompts", _("Suggest rules for what you often approve.")),
        SkillLabel("consolidate-memory", _("Merge and correct what the agent remembers.")),
        SkillLabel("deepseek-api", _("Write or port code that calls DeepSeek."), _("[TASK]")),
        SkillLabel("xlsx", _("Read, create or edit an Excel workbook."), _("[TASK]")),
        SkillLabel("docx", _("Read, create or edit a Word document."), _("[TASK]")),
        SkillLabel("pdf", _("Read, create, merge or fill in a PDF."), _("[TASK]")),
        SkillLabel("pptx", _("Read, create or edit a PowerPoint deck."), _("[TASK]")),
    ]
