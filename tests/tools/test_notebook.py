"""Notebooks through Read and NotebookEdit, checked by nbformat."""

import base64
import io
import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from deepcode_builtin.notebook.layout import Layout
from deepcode_sdk.testing import call

STYLES = {
    "jupyter": lambda data: json.dumps(data, indent=1, ensure_ascii=False) + "\n",
    "escaped": lambda data: json.dumps(data, indent=2),
    "tabs-crlf": lambda data: json.dumps(data, indent="\t").replace("\n", "\r\n"),
    "one-line": lambda data: json.dumps(data, ensure_ascii=False),
    "minified": lambda data: json.dumps(data, separators=(",", ":")),
}


def code(source, *outputs, **more):
    lines = source.splitlines(True)
    cell = {"cell_type": "code", "execution_count": 1 if outputs else None, "metadata": {}}
    return dict(sorted({**cell, "outputs": list(outputs), "source": lines, **more}.items()))


def markdown(source, **more):
    return {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(True), **more}


def stream(text):
    return {"name": "stdout", "output_type": "stream", "text": text}


def picture(encoded):
    data = {"image/png": encoded, "text/plain": ["<Figure>"]}
    return {"data": data, "metadata": {}, "output_type": "display_data"}


def book(*cells, minor=4):
    metadata = {"language_info": {"name": "python"}}
    return {"cells": list(cells), "metadata": metadata, "nbformat": 4, "nbformat_minor": minor}


def opened(deepcode, content, style="jupyter"):
    deepcode.write("n.ipynb", content if isinstance(content, str) else STYLES[style](content))
    return deepcode.call("Read", file_path="n.ipynb")


def edit(deepcode, **arguments):
    return deepcode.call("NotebookEdit", notebook_path="n.ipynb", **arguments)


def saved(deepcode):
    text = deepcode.path("n.ipynb").read_bytes().decode()
    assert nbformat.validator.isvalid(nbformat.from_dict(json.loads(text)))
    return text


def test_a_large_notebook_without_ids(deepcode):
    cells = [markdown("# 标题"), code("plot()", picture("A" * 2_000_000)), code("end()")]
    read = opened(deepcode, book(*cells))
    assert len(read.text) < 600 and not read.images
    assert '<cell index="1" id="cell-1" type="code">\nplot()\n<output>\n<Figure>' in read.text
    done = edit(deepcode, edit_mode="insert", cell_id="cell-1", new_source="a\nb")
    assert "cell-2 after cell-1. Each later cell-N is now cell-(N+1)" in done.text
    assert done.display.text.endswith("+a\n+b\n")
    wanted = STYLES["jupyter"](book(*cells[:2], code("a\nb"), cells[2]))
    assert saved(deepcode) == wanted
    for unknown in "nope", "cell-4", "-1", "00000001":
        refused = edit(deepcode, edit_mode="insert", cell_id=unknown, new_source="x")
        assert refused.is_error and "cell-0, cell-1, cell-2, cell-3" in refused.text
    assert saved(deepcode) == wanted


@pytest.mark.parametrize("style", STYLES)
def test_every_edit_keeps_the_layout(deepcode, style):
    title, new = markdown("# 标题"), 'print("你好 😀")\nx = "\u2028"'
    lines = ['print("你好 😀")\n', 'x = "\u2028"']
    opened(deepcode, book(title, code("old", stream("1\n"))), style)
    steps = [
        ({"cell_id": "1", "new_source": new}, [title, code("") | {"source": lines}]),
        ({"cell_id": "1", "new_source": "é", "cell_type": "markdown"}, [title, markdown("é")]),
        ({"cell_id": "0", "new_source": "中", "cell_type": "code"}, [code("中"), markdown("é")]),
        ({"edit_mode": "insert", "new_source": "t"}, [code("t"), code("中"), markdown("é")]),
        ({"edit_mode": "delete", "cell_id": "2"}, [code("t"), code("中")]),
        ({"edit_mode": "delete", "cell_id": "0"}, [code("中")]),
        ({"edit_mode": "delete", "cell_id": "0"}, []),
        ({"edit_mode": "insert", "new_source": ""}, [code("")]),
    ]
    for arguments, cells in steps:
        assert not edit(deepcode, **arguments).is_error
        assert saved(deepcode) == STYLES[style](book(*cells))


def test_odd_spellings_in_the_changed_cell_stay(deepcode):
    text = (
        '{"nbformat":4, "nbformat_minor":4, "metadata":{}, "cells":[ {"source":"a",'
        '"metadata":{ "n" : 1.50, "s":"\\/" },"cell_type":"markdown"} ]}'
    )
    opened(deepcode, text)
    edit(deepcode, cell_id="cell-0", new_source="b\nc")
    assert saved(deepcode) == text.replace('"source":"a"', '"source":"b\\nc"')


def test_ids(deepcode):
    opened(deepcode, book(code("a", id="1"), code("b", id="x"), minor=5))
    made = edit(deepcode, edit_mode="insert", cell_id="1", new_source="c").data["cell_id"]
    assert [cell["id"] for cell in json.loads(saved(deepcode))["cells"]] == ["1", made, "x"]
    opened(deepcode, book(code("a", id="x"), code("b", id="x"), minor=5))
    assert "share that id" in edit(deepcode, cell_id="x", new_source="c").text


def test_a_cell_of_a_future_kind_is_kept(deepcode):
    future = {"cell_type": "future", "metadata": {}}
    assert 'type="future"' in opened(deepcode, book(future)).text
    edit(deepcode, edit_mode="insert", cell_id="0", new_source="a")
    assert json.loads(deepcode.path("n.ipynb").read_text()) == book(future, code("a"))


def test_a_new_notebook(deepcode):
    assert "does not exist" in edit(deepcode, cell_id="0", new_source="a").text
    edit(deepcode, edit_mode="insert", new_source="# A", cell_type="markdown")
    text = saved(deepcode)
    assert nbformat.writes(nbformat.reads(text, 4)) + "\n" == text and "# A" in text


def test_edits_that_are_refused(deepcode):
    path = deepcode.write("n.ipynb", json.dumps(book(code("a"))))
    assert "Read it first" in edit(deepcode, cell_id="0", new_source="b").text
    opened(deepcode, book(code("a")))
    assert "cell_id is missing" in edit(deepcode, new_source="b").text
    assert "new_source is needed" in edit(deepcode, cell_id="0").text
    assert "Nothing would change" in edit(deepcode, cell_id="0", new_source="a").text
    assert "with Edit" in deepcode.call("NotebookEdit", notebook_path="a.py", new_source="").text
    path.write_text(theirs := json.dumps(book(code("theirs"))))
    assert edit(deepcode, cell_id="0", new_source="b").is_error and path.read_text() == theirs


@pytest.mark.parametrize(
    "text",
    [
        '{"cells": [\n<<<<<<< HEAD',
        "[]",
        '{"cells": [3]}',
        '{"cells": [{"source": ""}]}',
        '{"worksheets": []}',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_an_invalid_notebook_is_shown_as_text_and_left_alone(deepcode, text):
    read = opened(deepcode, text)
    assert read.text.startswith("1→") and "is not a valid notebook" in read.text
    assert "is not a valid notebook" in edit(deepcode, edit_mode="insert", new_source="x").text
    assert deepcode.path("n.ipynb").read_text() == text


def test_outputs_are_trimmed_until_one_cell_is_asked_for(deepcode):
    Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    error = {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m: 1"]}
    outputs = [stream("1%\r50%\r100%\n"), stream("row\n" * 2_000), error]
    outputs += [picture(base64.b64encode(png.getvalue()).decode()), picture("!"), 7]
    read = opened(deepcode, book(markdown("a"), code("run()", *outputs)))
    assert "<output>\n100%\nrow" in read.text and "\nKeyError: 1\n" in read.text
    assert "characters cut" in read.text and "limit=1" in read.text
    whole = deepcode.call("Read", file_path="n.ipynb", offset=1, limit=1)
    assert whole.text.count("row\n") == 2_000 and len(whole.images) == 1


def test_many_cells_come_in_pages(deepcode):
    read = opened(deepcode, book(*(code("x" * 10_000) for _ in range(10))))
    assert "continue with offset=7" in read.text
    assert deepcode.call("Read", file_path="n.ipynb", offset=7).text.count("<cell ") == 3
    assert deepcode.call("Read", file_path="n.ipynb", offset=10).is_error


def test_the_approval_shows_the_cell(deepcode):
    deepcode.write("n.ipynb", json.dumps(book(code("old", picture("A" * 99_999)))))
    asked = []
    deepcode.answers = [lambda question: asked.append(question) or question.choices[0].id]
    change = call("NotebookEdit", notebook_path="n.ipynb", cell_id="0", new_source="new")
    run = deepcode.run(call("Read", file_path="n.ipynb"), change)
    assert "-old\\n+new" in repr(asked) and "AAAA" not in repr(asked)
    assert "cleared its outputs" in run.told[1]


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\]},: \n中'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('k"}'), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(VALUES, max_size=4), VALUES, st.integers(0, 4), st.sampled_from([None, 0, 1, 4]))
def test_an_insertion_is_what_writing_it_all_again_would_give(values, value, index, indent):
    def written(cells):
        return json.dumps({"cells": cells}, indent=indent, ensure_ascii=False)

    text, index = written(values), min(index, len(values))
    layout = Layout(text)
    start, end, new = layout.insert(layout.top[0], index, value)
    assert text[:start] + new + text[end:] == written([*values[:index], value, *values[index:]])
