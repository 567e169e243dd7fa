"""The Gemini API: two spellings, calls without ids, thoughts and streams."""

import json

from ctxreplay.model import Kind, Usage
from ctxreplay.readers.call_matching import Call, Threader
from ctxreplay.wire.gemini import read_content, read_contents
from tests.support.agent_logs import candidate, content, kinds, prompts
from tests.support.sessions import session_of

u1, a1 = content("user", "u1"), content("model", "a1")


def call(**fields):
    return {"functionCall": {"name": "roll", "args": {}, **fields}}


def result(value, **fields):
    return {"functionResponse": {"name": "roll", "response": {"value": value}, **fields}}


def asked(contents, answer, **usage):
    return {"request": {"contents": contents}, "response": candidate(answer, **usage)}


def test_the_sdks_snake_case_and_nulls_read_the_same():
    schema = {"type": "object", "properties": {"my_sides": {"type": "integer"}}}
    capitals = {"type": "OBJECT", "properties": {"my_sides": {"type": "INTEGER"}}, "enum": None}
    declared = [
        {"name": "a", "parameters_json_schema": schema},
        {"name": "b", "parameters": capitals},
    ]
    config = {"system_instruction": "rules", "tools": [{"function_declarations": declared}]}
    made = {"text": None, "function_call": {"name": "a", "args": {"my_sides": 6}}}
    blocks = session_of({"config": config, "contents": [u1, content("model", made)]}).blocks
    assert [json.loads(block.text)["parameters"] for block in blocks[1:3]] == [schema, schema]
    assert (blocks[0].text, blocks[-1].text) == ("rules", '{"my_sides":6}')


def test_calls_stay_the_same_blocks_when_the_client_gives_them_ids():
    history = [u1, content("model", call(id="x"), call(id="y"))]
    history.append(content("user", result(3, id="x"), result(3, id="y")))
    session = session_of(asked([u1], content("model", call(), call())), asked(history, a1))
    assert kinds(session) == "user tool_call tool_call tool_result tool_result assistant"
    assert [block.call for block in session.blocks[3:5]] == [1, 2]


def test_thoughts_are_output_and_their_signature_carries_them_into_the_next_prompt():
    signed = content("model", call() | {"thoughtSignature": "Es8F" * 500})
    usage = {"promptTokenCount": 83, "candidatesTokenCount": 30, "thoughtsTokenCount": 190}
    session = session_of(
        asked([u1], signed, **usage), asked([u1, signed, content("user", result(1))], a1)
    )
    assert session.turns[0].usage == Usage(83, output_tokens=220, reasoning_tokens=190)
    assert [(b.text, b.tokens) for b in session.blocks if b.kind is Kind.REASONING] == [("", 190)]
    assert (session.model, prompts(session)[1]) == ("gemini-3", ["u1", "", "{}", '{"value":1}'])


def test_the_first_user_text_may_be_empty():
    session = session_of({"contents": [content("user", ""), a1]})
    assert (session.first_request, prompts(session)) == ("", [[""]])


def test_another_agents_call_retold_as_text_is_a_document_in_the_same_session():
    retold = content("user", "For context:", "[root] called tool `roll`")
    session = session_of(asked([u1], content("model", call())), asked([u1, retold], a1))
    assert kinds(session) == "user tool_call document document assistant"
    assert session.turns[1].continues == 1


def test_a_stream_is_one_reply_with_the_last_usage():
    chunks = [
        candidate(content("model", "Hel")),
        candidate(content("model", "lo"), promptTokenCount=9),
    ]
    session = session_of({"request": {"contents": [u1]}, "response": chunks})
    assert ([b.text for b in session.blocks], session.turns[0].usage) == (["u1", "Hello"], Usage(9))


def test_attachments_are_media_whether_inline_or_stored():
    inline = {"inline_data": {"mime_type": "image/png", "data": "A" * 4000}}
    stored = {"fileData": {"mimeType": "application/pdf", "fileUri": "gs://bucket/a.pdf"}}
    session = session_of({"contents": [content("user", inline, stored), a1]})
    assert prompts(session) == [["[image]", "[file]"]]


def test_a_reply_without_parts_costs_an_endless_thread_no_later_message():
    threader, history = Threader(keeps_reasoning=True, is_endless=True), []
    for n in range(30):
        history.append(content("user", f"u{n}"))
        reply = {"role": "model", "parts": [] if n == 1 else [{"text": f"a{n}"}]}
        made = threader.add(Call(read_contents(history, "", []), read_content(reply), "chat"))
        held = sum(stop - start for start, stop in made.builder.turns[-1].prompt)
        assert held == sum(len(one["parts"]) for one in history)
        history.append(reply)
