from ctxreplay.model import Kind
from tests.support.writers.transcripts import chatgpt, node, read_all, read_one, talk


def test_chatgpt_follows_the_live_branch_and_notes_the_rest():
    export = chatgpt(node("system", ""), node("user", "Q"), node("assistant", "second try"))
    export["mapping"]["old"] = {"parent": "n2", "message": node("assistant", "first try")}
    session = read_one(export)
    assert talk(session) == ["user: Q", "assistant: second try"]
    assert session.notes == ("Left out 1 message of edited or regenerated branches.",)


def test_chatgpt_without_a_current_node_takes_the_latest_leaf_and_survives_a_cycle():
    export = chatgpt(node("user", "Q"), node("assistant", "old") | {"create_time": 1e9})
    export["mapping"]["new"] = {"parent": "n1", "message": node("assistant", "new")}
    export["mapping"]["new"]["message"]["create_time"] = 2e9
    export["mapping"]["n0"]["parent"] = "n1"
    assert talk(read_one(export | {"current_node": None})) == ["user: Q", "assistant: new"]


def test_chatgpt_custom_instructions_are_not_the_question_and_empty_nodes_are_no_calls():
    instructions = node("user", content_type="user_editable_context", user_profile="A vet")
    answer = node("assistant", "A") | {"metadata": {"model_slug": "gpt-4o"}}
    session = read_one(chatgpt(instructions, node("user", "Q"), node("assistant", ""), answer))
    assert talk(session) == ["system: A vet", "user: Q", "assistant: A"]
    assert (session.first_request, len(session.turns), session.model) == ("Q", 1, "gpt-4o")


def test_chatgpt_thoughts_images_citations_and_an_empty_result():
    image = {"content_type": "image_asset_pointer", "width": 640, "height": 480}
    session = read_one(
        chatgpt(
            node("user", image, "What is it?"),
            node("assistant", content_type="thoughts", thoughts=[{"content": "Hm"}]),
            node("assistant", recipient="web", content_type="code", text="search()"),
            node("tool", "", name="web.run"),
            node("assistant", "\ue203A cat.\ue204\ue200cite\ue202turn0\ue201"),
        )
    )
    assert talk(session) == [
        *("user: What is it?", "media: [image 640×480]", "reasoning: Hm"),
        *("tool_call: search()", "tool_result: ", "assistant: A cat."),
    ]
    assert (len(session.turns), session.blocks[4].call, session.blocks[1].pixels) == (
        2,
        3,
        (640, 480),
    )


def claude(*messages):
    held = [{"sender": sender, "text": text, **more} for sender, text, more in messages]
    return {"uuid": "c", "chat_messages": held}


def test_claude_messages_are_sorted_on_the_full_time_with_a_question_before_its_answer():
    def at(fraction):
        return {"created_at": f"2026-03-02T09:00:00.{fraction}Z"}

    export = claude(
        *(("assistant", "A2", at(3)), ("human", "Q2", at(3))),
        *(("assistant", "A1", at(2)), ("human", "Q1", at(1))),
    )
    assert [block.text for block in read_one(export).blocks] == ["Q1", "A1", "Q2", "A2"]


def test_claude_follows_the_live_branch_where_messages_name_their_parents():
    def under(parent, id):
        return {"uuid": id, "parent_message_uuid": parent}

    export = claude(
        ("human", "Q", under("root", "q")),
        ("assistant", "old", under("q", "a")),
        ("assistant", "new", under("q", "b")),
    )
    assert talk(read_one(export)) == ["user: Q", "assistant: new"]


def test_claude_conversations_with_no_text_are_reported():
    blank = claude(("human", "", {"content": [{"type": "text", "text": ""}]}))
    session = read_one([blank, claude(("human", "Q", {}), ("assistant", "A", {})), claude()])
    assert session.notes == ("Skipped [0], [2]: the conversation has no text.",)


def test_claude_thinking_and_attachments():
    attached = {
        "attachments": [{"file_name": "a.txt", "extracted_content": "Terms"}],
        "files": [{"file_name": "a.txt"}, {"file_name": "b.png"}],
    }
    reply = "<antThinking>Hm</antThinking>\n<antArtifact>x</antArtifact>"
    assert talk(read_one(claude(("human", "Q", attached), ("assistant", reply, {})))) == [
        *("user: Q", "document: Terms", "media: [image b.png]"),
        *("reasoning: Hm", "assistant: <antArtifact>x</antArtifact>"),
    ]


def test_sharegpt_has_a_session_a_record_and_reports_what_is_none():
    turns = [
        {"from": "human", "value": "Q"},
        {"from": "function_call", "value": '{"name": "f", "arguments": {"x": 1}}'},
        {"from": "observation", "value": "[1, 2]"},
        {"from": "gpt", "value": "A"},
    ]
    one, other = read_all([{"id": "a", "conversations": turns}, {}, {"conversations": turns[::3]}])
    assert talk(one) == ["user: Q", 'tool_call: {"x":1}', "tool_result: [1, 2]", "assistant: A"]
    assert (one.id, len(one.turns), one.blocks[2].tool) == ("a", 2, "f")
    assert [block.kind for block in other.blocks] == [Kind.USER, Kind.ASSISTANT]
    assert one.notes == ("Skipped [1]: it holds no conversation.",)
