"""The routes of the file panel."""

import os

from deepcode_sdk.testing import Say, call


def test_saving_changes_only_what_was_edited_and_never_a_newer_file(deepcode, served):
    samples = {
        "gbk": "你好，世界。这是一个文件。\r\nold\n尾".encode("gbk"),
        "utf-16-le": "\ufeffa\r\nold\r\n".encode("utf-16-le"),
        "utf-8": "\ufeff中文的文字\rx\r\n".encode() + b"old\n",
    }
    for encoding, data in samples.items():
        (path := deepcode.write("<b> 名.txt", data)).chmod(0o751)
        file = served.get("/file", path=path.name)
        assert (file["encoding"], file["ends"], file["label"]) == (encoding, "CRLF", path.name)
        text = file["text"].replace("old", "新")
        saved = served.put("/file", path=path.name, text=text, stamp=file["stamp"])
        assert path.read_bytes() == data.replace("old".encode(encoding), "新".encode(encoding))
        assert path.stat().st_mode & 0o777 == 0o751

    path.write_text("theirs")
    assert "409 changed" in served.refused("PUT", "/file", path=path.name, text="mine", **saved)
    assert "409 changed" in served.refused("PUT", "/file", path=path.name, text="mine", stamp="")
    assert path.read_text() == "theirs"

    stamp = served.get("/file", path=str(deepcode.write("g.txt", samples["gbk"])))["stamp"]
    assert "is in gbk" in served.refused("PUT", "/file", path="g.txt", text="🐈", stamp=stamp)
    assert served.get("/file", path="new/a.txt")["kind"] == "missing"
    served.put("/file", path="new/a.txt", text="made", stamp="")
    assert deepcode.path("new/a.txt").read_text() == "made"

    deepcode.write("a.zip", b"PK\x03\x04\0\0")
    os.mkfifo(deepcode.path("pipe"))
    os.truncate(deepcode.write("huge", ""), 20_000_001)
    assert served.get("/file", path="a.zip")["kind"] == "binary"
    for name, why in {
        "pipe": "not a file",
        "new": "not a file",
        "huge": "413",
        "\0": "Name",
    }.items():
        assert why in served.refused("GET", "/file", path=name)
    assert "point must be" in served.refused("GET", "/file", path="g.txt", point="-1")


def test_each_version_has_its_own_diff_and_the_users_work_survives_a_restore(deepcode, served):
    path = deepcode.write("a.txt", "one\ntwo\n")
    served.edit("a.txt", "one", "1", text="First")
    file = served.get("/file", path="a.txt")
    served.put("/file", path="a.txt", text="1\ntwo\nmine\n", stamp=file["stamp"])
    served.turn(call("Write", file_path="a.txt", content="blind"))
    assert "has changed since you read it" in deepcode.api.log[-1].news
    served.edit("a.txt", "two", "2", text="Second")

    def changed(**point):
        lines = served.get("/file/diff", path="a.txt", **point)["diff"].splitlines()[3:]
        return [line for line in lines if line[0] != " "]

    versions = served.get("/file/history", path="a.txt")["versions"]
    assert [(each["tool"], each["prompt"]) for each in versions] == [
        ("Edit", "First"),
        ("Edit", "Second"),
    ]
    assert changed(point=0) == ["-one", "+1"] and changed(point=1) == ["-two", "+2"]
    assert changed() == ["-one", "-two", "+1", "+2", "+mine"]
    assert served.get("/file", path="a.txt", point=0)["text"] == "1\ntwo\n"
    assert "404" in served.refused("GET", "/file/diff", path="a.txt", point=2)

    preview = served.get("/file/restore", path="a.txt", point=0)
    assert preview["file"][0]["conflict"] and "summarise-to" not in preview["turn"]["actions"]
    assert len(served.get("/file/restore", path="a.txt", point=1)["turn"]["actions"]) == 5
    assert not served.post("/file/restore", path="a.txt", point=0)["done"]
    assert path.read_text() == "1\n2\nmine\n"
    assert served.post("/file/restore", path="a.txt", point=0, overwrite=True)["done"]
    assert path.read_text() == "one\ntwo\n"
    undo = served.get("/file/history", path="a.txt")["versions"][-1]
    assert served.post("/file/restore", path="a.txt", point=undo["point"])["done"]
    assert path.read_text() == "1\n2\nmine\n"

    deepcode.replies[:] = [call("Bash", command="touch b"), Say("Done.")]
    served.post("/commands", type="Submit", text="This waits for an approval.")
    assert "409 busy" in served.refused("POST", "/file/restore", path="a.txt", point=1)
