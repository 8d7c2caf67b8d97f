"""Assembling replies from the chunks that services really send."""

import json

from hypothesis import given
from hypothesis import strategies as st

from deepcode_sdk import Usage
from deepcode_sdk.chat import Assembly


def assembled(*deltas, used=(), **last):
    assembly = Assembly(lambda delta: None)
    for delta in deltas:
        assembly.add({"choices": [{"delta": delta}]})
    assembly.add(last)
    return assembly.reply(set(used))


def part(index, id=None, name=None, arguments=None):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": id, "function": function}]}


def calls(reply):
    return [(call.id, call.name, call.arguments) for call in reply.calls]


def test_later_deltas_do_not_erase_the_id_or_the_name():
    reply = assembled(
        part(0, "c7", "Glob", ""),
        part(1, "c8", "Read", '{"b"'),
        part(0, "", "", '{"a"'),
        part(1, "c8", "Read", ":2}"),
        part(0, None, None, ":1}"),
    )
    assert calls(reply) == [("c7", "Glob", '{"a":1}'), ("c8", "Read", '{"b":2}')]


def test_calls_that_share_an_index_stay_apart():
    reply = assembled(
        part(None, "a", "Read", {"n": 1}), part(None, "b", "Read", "{"), part(None, arguments="}")
    )
    assert calls(reply) == [("a", "Read", '{"n": 1}'), ("b", "Read", "{}")]


def test_ids_are_made_unique():
    reply = assembled(
        *(part(n, id, "f") for n, id in enumerate(["a", "a", "", "old"])), used=["old"]
    )
    ids = [call.id for call in reply.calls]
    assert ids[0] == "a" and len(set(ids) - {"", "old"}) == 4


def test_a_character_split_between_chunks_is_joined():
    assert (
        assembled({"content": "\ud83e"}, {"content": "\uddea"}, {"content": "\ud83e"}).text
        == "🧪\ufffd"
    )


def test_the_dialects_of_reasoning_and_usage():
    usage = {
        "prompt_tokens": 9,
        "completion_tokens": 2,
        "prompt_tokens_details": {"cached_tokens": 4},
    }
    reply = assembled(
        {"reasoning": "a", "reasoning_content": "a"}, {"reasoning": "b"}, choices=[], usage=usage
    )
    assert (reply.reasoning, reply.usage) == ("ab", Usage(hit=4, miss=5, output=2))


@given(st.lists(st.text('a"\\ 好'), min_size=1, max_size=4), st.randoms(use_true_random=True))
def test_any_interleaving_gives_the_same_calls(values, random):
    whole = [json.dumps({"v": value}) for value in values]
    left = dict(enumerate(whole))
    deltas = [part(index, f"id{index}", "f") for index in left]
    while left:
        index, size = random.choice(list(left)), random.randint(1, 9)
        deltas.append(part(index, arguments=left[index][:size]))
        left = {
            i: rest for i, text in left.items() if (rest := text[size:] if i == index else text)
        }
    assert [call.arguments for call in assembled(*deltas).calls] == whole


_JUNK = st.sampled_from([None, True, -1, 1.5, "", "x", [], [None], {}, [{}], {"text": 1}])


def _shaped(**fields):
    return _JUNK | st.fixed_dictionaries({}, optional=fields)


_CALL = _shaped(index=_JUNK, id=_JUNK, function=_shaped(name=_JUNK, arguments=_JUNK))
_DELTA = _shaped(content=_JUNK, reasoning=_JUNK, tool_calls=_JUNK | st.lists(_CALL, max_size=3))


@given(st.lists(_DELTA, max_size=4), _shaped(prompt_tokens=_JUNK, prompt_tokens_details=_JUNK))
def test_fields_of_any_type_give_a_sound_reply(deltas, usage):
    reply = assembled(*deltas, usage=usage)
    assert len({call.id for call in reply.calls} - {""}) == len(reply.calls)
    assert min(reply.usage.hit, reply.usage.miss) >= 0
