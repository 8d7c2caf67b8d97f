"""Values cross to a worker and back unchanged, and nothing else can be made to cross."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.worker import wire
from deepcode_sdk import Call, Display, Message, ToolResult
from deepcode_sdk.protocol import Appended, CallFinished

TEXT = st.text(max_size=8)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(TEXT, DATA, max_size=3)
DISPLAYS = st.none() | st.builds(Display, st.just("table"), rows=st.tuples(st.tuples(TEXT, TEXT)))
RESULTS = st.builds(ToolResult, TEXT, st.booleans(), display=DISPLAYS, data=OBJECTS)
VALUES = (
    OBJECTS
    | st.builds(CallFinished, st.builds(Call, TEXT, TEXT, OBJECTS), RESULTS)
    | st.builds(Appended, st.builds(Message, st.just("user"), TEXT, display=DISPLAYS))
)


@given(st.tuples(VALUES, TEXT))
def test_a_value_comes_back_as_it_went(value):
    sent = wire.dumps({"value": wire.pack(value)}).encode()
    assert wire.unpack(wire.loads(sent)["value"]) == value


@given(st.dictionaries(st.sampled_from(["text", "is_error", "images", "summary", "display"]), DATA))
def test_a_result_is_well_typed_or_refused(fields):
    try:
        result = wire.unpack(["ToolResult", {"text": "", **fields}])
    except (TypeError, ValueError, KeyError, AttributeError):
        return
    assert (type(result.text), type(result.is_error), type(result.summary)) == (str, bool, str)
    assert result.images == () and isinstance(result.display, Display | None)


@pytest.mark.parametrize("name", ["Context", "Tool", "Settings", "os.system"])
def test_only_values_are_built(name):
    with pytest.raises(KeyError):
        wire.unpack([name, {}])


@pytest.mark.parametrize("name", ["SystemExit", "KeyboardInterrupt", "CancelledError"])
def test_an_error_is_never_the_real_class_of_its_name(name):
    assert type(wire.unpack(["error", [name, ""]])).__bases__ == (Exception,)


@pytest.mark.parametrize("data", [b"[]", b"\xff", json.dumps({"a": float("nan")}).encode()])
def test_what_is_no_message_is_refused(data):
    with pytest.raises(ValueError):
        wire.loads(data)
