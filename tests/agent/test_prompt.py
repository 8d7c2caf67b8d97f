import subprocess


def system(run):
    first = run.exchanges[0].body["messages"][0]
    return first["content"] if first["role"] == "system" else ""


def test_the_system_prompt_can_be_replaced_extended_and_emptied(deepcode):
    file = str(deepcode.write("more.md", "用中文回答。"))
    extended = system(deepcode.run(flags=["--append-system-prompt-file", file]))
    assert extended.startswith("You are DeepCode") and extended.endswith("用中文回答。")
    assert system(deepcode.run(flags=["--system-prompt-file", file])).startswith("用中文回答。")
    assert "DeepCode" not in system(deepcode.run(flags=["--system-prompt", ""]))


def test_the_branch_is_named_in_a_repository_and_in_a_linked_worktree(deepcode):
    def git(*arguments):
        identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=deepcode.project, check=True)

    git("init", "-q", "-b", "功能/a")
    assert "on branch 功能/a" in deepcode.run().exchanges[0].news
    git("commit", "-q", "--allow-empty", "-m", "first")
    git("worktree", "add", "-q", "-b", "side", "../side")
    deepcode.project = deepcode.project.with_name("side")
    assert "on branch side" in deepcode.run().exchanges[0].news


def test_the_first_request_is_small_and_another_project_finds_it_cached(deepcode):
    assert deepcode.run().exchanges[0].prompt_tokens <= 3_500
    deepcode.project = deepcode.write("~/other/a.txt", "").parent
    first = deepcode.run(prompt="Something else.").exchanges[0]
    assert first.prompt_tokens - first.hit_tokens <= 500


def test_git_guidance_can_be_turned_off_and_a_link_for_pull_requests_given(deepcode):
    assert "Before a commit" in deepcode.run().exchanges[0].prompt
    link = "https://git.example/{owner}/{repo}/new/{branch}"
    deepcode.settings(includeGitInstructions=False, prUrlTemplate=link)
    prompt = deepcode.run().exchanges[0].prompt
    assert "Before a commit" not in prompt and link in prompt
