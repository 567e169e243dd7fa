import base64
import io
import json
from base64 import b64decode, b64encode
from io import BytesIO

import pytest
from PIL import Image
from pypdf import PdfWriter

from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind, Section
from ctxreplay.tokens.models import model_facts
from ctxreplay.tokens.sizes import measure
from ctxreplay.tokens.tokenizer import tokenizer
from ctxreplay.tokens.tool_schemas import render_tool
from tests.support.sessions import call, chat, policy, reply, result, session_of, sized, tool, user


def size_of(kind, session):
    """The tokens of the session's one block of that kind, without its framing."""
    pairs = zip(session.blocks, measure(session).content, strict=True)
    (tokens,) = (tokens for block, tokens in pairs if block.kind is kind)
    return tokens


def png(width, height, padding=0):
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    return base64.b64encode(file.getvalue() + bytes(padding)).decode()


def test_a_special_token_is_ordinary_text():
    assert size_of(Kind.USER, chat(user("<|endoftext|>"))) == 7


def test_a_million_spaces_are_ordinary_text():
    assert tokenizer("o200k_base").count(" " * 1_000_000) == pytest.approx(1e6 / 128, rel=0.01)


@pytest.mark.parametrize("padding", [0, 300_000])
@pytest.mark.parametrize("in_result", [False, True])
@pytest.mark.parametrize(
    "shaped",
    [
        lambda data: {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}},
        lambda data: {"type": "input_image", "image_url": f"data:image/png;base64,{data}"},
        lambda data: {"type": "image", "source": {"media_type": "image/png", "data": data}},
    ],
)
def test_an_image_costs_by_its_pixels_and_not_its_encoded_length(shaped, in_result, padding):
    content = [shaped(png(600, 400, padding))]
    session = chat(call("a"), result("a", content) if in_result else user(content), reply("ok"))
    assert size_of(Kind.MEDIA, session) == 85 + 2 * 170
    assert sum(measure(session).content) < 430
    assert "[image 600×400]" in [block.text for block in session.blocks]


@pytest.mark.parametrize("padding", [0, 300_000])
@pytest.mark.parametrize("in_result", [False, True])
def test_an_image_in_geminis_shape_costs_by_its_pixels(in_result, padding):
    part = {"inlineData": {"mimeType": "image/png", "data": png(960, 540, padding)}}
    if in_result:
        part = {"functionResponse": {"name": "look", "response": {}, "parts": [part]}}
    contents = [{"role": "user", "parts": [part]}]
    session = session_of({"model": "gemini-2.5-pro", "contents": contents})
    assert size_of(Kind.MEDIA, session) == 6 * 258
    assert sum(measure(session).content) < 1560


@pytest.mark.parametrize(
    ("model", "pixels", "tokens"),
    [
        ("gpt-4o", (1024, 1024), 85 + 4 * 170),
        ("gpt-4o", (2048, 4096), 85 + 6 * 170),
        ("gpt-4o", (9000, 1), 85 + 4 * 170),
        ("gpt-4o-mini", (500, 500), 2833 + 5667),
        ("gpt-5", (1024, 1024), 70 + 4 * 140),
        ("gpt-4.1-mini", (320, 320), 162),
        ("gpt-4.1-mini", (1800, 2400), 4977),  # shrunk to 1,536 × 2,048 pixels
        ("gpt-5-mini", (1800, 2400), 1743),  # shrunk to 33 × 44 patches
        ("gpt-5-mini", (1024, 1024), 1229),
        ("gpt-5-nano", (1024, 1024), 1536),
        ("gpt-5.4", (3200, 3200), 3000),
        ("gpt-5.6", (3200, 3200), 12_000),
        ("gemini-2.5-flash", (384, 300), 258),
        ("claude-sonnet-4-5", (1024, 1024), 37 * 37),
        ("claude-sonnet-4-20250514", (2356, 1530), 1568),
        ("claude-sonnet-4-5", (3136, 56), 56),
        ("claude-opus-4-7", (2356, 1530), 85 * 55),
        ("gemini-2.0-flash", (1024, 1024), 4 * 258),
        ("gemini-3-pro-preview", (64, 64), 1120),
    ],
)
def test_each_provider_has_its_own_image_rule(model, pixels, tokens):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png(*pixels)}"}}
    assert size_of(Kind.MEDIA, chat(user([image]), model=model)) == tokens


@pytest.mark.parametrize(
    ("model", "detail", "tokens"),
    [("gpt-5.6", "low", 308), ("gpt-5.6", "high", 3000), ("gpt-5.4", "original", 4916)],
)
def test_the_detail_limits_an_images_patches(model, detail, tokens):
    address = {"url": f"data:image/png;base64,{png(2048, 2048)}", "detail": detail}
    session = chat(user([{"type": "image_url", "image_url": address}]), model=model)
    assert size_of(Kind.MEDIA, session) == tokens


def with_pdf(data, model):
    source = {"type": "base64", "media_type": "application/pdf", "data": b64encode(data).decode()}
    return chat(user([{"type": "document", "source": source}]), model=model)


def test_a_pdf_costs_by_its_pages_and_a_damaged_one_as_an_image():
    writer, file = PdfWriter(), BytesIO()
    for _ in range(100):
        writer.add_blank_page(595, 842)
    writer.write(file)
    assert size_of(Kind.MEDIA, with_pdf(file.getvalue(), "gemini-2.5-pro")) == 25_800
    assert 150_000 <= size_of(Kind.MEDIA, with_pdf(file.getvalue(), "claude-opus-4-6")) <= 300_000
    damaged = with_pdf(file.getvalue()[:500], "claude-opus-4-6")
    assert size_of(Kind.MEDIA, damaged) == 37 * 37
    assert "The size of 1 attachment is a guess." in measure(damaged).explanation


@pytest.mark.parametrize("in_result", [False, True])
@pytest.mark.parametrize(
    ("shaped", "label"),
    [
        (lambda data: {"image": {"format": "png", "source": {"bytes": data}}}, "[image 600×400]"),
        (lambda data: {"video": {"format": "mp4", "source": {"bytes": data}}}, "[video]"),
        (
            lambda d: {"type": "video_url", "video_url": {"url": f"data:video/mp4;base64,{d}"}},
            "[video]",
        ),
        (lambda data: {"type": "binary", "content": data, "mime": "image/png"}, "[image 600×400]"),
        (
            lambda data: {"type": "image", "data": data.replace("+", "-").replace("/", "_")},
            "[image 600×400]",
        ),
        (lambda data: {"type": "video", "data": {"data": list(b64decode(data))}}, "[video]"),
        (lambda data: {"video": {"source": {"bytes": repr(b64decode(data))}}}, "[video]"),
        (lambda data: {"type": "hologram", "frames": [{"payload": data}]}, "[file]"),
    ],
)
def test_encoded_data_is_never_text_in_any_shape(shaped, label, in_result):
    content = [shaped(png(600, 400, 90_000))]
    session = chat(call("a"), result("a", content) if in_result else user(content), reply("ok"))
    assert [block.text for block in session.blocks if block.kind is Kind.MEDIA] == [label]
    assert sum(measure(session).content) < 900


def test_the_words_beside_encoded_data_are_kept():
    part = {"type": "hologram", "caption": "Crate B-7731 on dock 4", "frame": png(9, 9, 900)}
    assert "Crate B-7731" in chat(user([part])).blocks[0].text


def test_arguments_and_schemas_are_counted_each_in_its_section():
    asked = call("a", arguments=json.dumps({"query": sized("long", 10_000)}))
    tools = [tool("search", sized("long", 500))]
    session = chat(user("go"), asked, result("a", "ok"), reply("done"), tools=tools)
    sections = Replay(session, policy()).prompt(2).sections
    assert sections[Section.HISTORY] == pytest.approx(10_000, abs=20)
    assert sections[Section.TOOLS] == pytest.approx(500, abs=20)


def test_chinese_is_counted_as_text_and_not_as_escapes():
    text = "请查询订单" * 20
    as_content = size_of(Kind.USER, chat(user(text)))
    as_argument = size_of(Kind.TOOL_CALL, chat(call("a", arguments={"q": text})))
    assert as_content <= as_argument <= as_content + 5 <= 105


@pytest.mark.parametrize("billed", [320, 0])
def test_encrypted_reasoning_costs_what_was_billed_and_never_its_ciphertext(billed):
    usage = {"prompt_tokens": 8, "completion_tokens_details": {"reasoning_tokens": billed}}
    thought = reply([{"type": "redacted_thinking", "data": "Zm9v" * 1000}], usage=usage)
    session = chat(user("go"), thought)
    assert size_of(Kind.REASONING, session) == billed
    assert ("1 hidden reasoning block is unknown" in measure(session).explanation) == (not billed)


def test_a_tool_is_rendered_as_a_typescript_type():
    properties = {
        "city": {"type": "string", "description": "Where."},
        "days": {"type": "integer", "default": 3},
        "unit": {"$ref": "#/$defs/unit"},
    }
    schema = {
        "properties": properties,
        "required": ["city"],
        "$defs": {"unit": {"enum": ["C", "F"]}},
    }
    rendered = render_tool(
        json.dumps({"name": "forecast", "description": "Weather.", "parameters": schema})
    )
    assert rendered == (
        "// Weather.\ntype forecast = (_: {\n// Where.\ncity: string,\n"
        'days?: number, // default: 3\nunit?: "C" | "F",\n}) => any;\n\n'
    )


def test_a_schema_that_refers_to_itself_has_a_bounded_size():
    schema = {"properties": {name: {"$ref": "#"} for name in "abcd"}}
    assert len(render_tool(json.dumps({"name": "tree", "parameters": schema}))) < 1000


@pytest.mark.parametrize(
    ("logged", "name", "family", "vocabulary"),
    [
        ("openai/GPT-4o", "gpt-4o", "openai", "o200k_base"),
        ("gpt-4-turbo", "gpt-4-turbo", "openai", "cl100k_base"),
        ("gpt-4.1", "gpt-4.1", "openai", "o200k_base"),
        ("us.anthropic.claude-sonnet-4-v1:0", "claude-sonnet-4", "anthropic", "o200k_base"),
        ("openai:gpt-4o", "gpt-4o", "openai", "o200k_base"),
        (None, "", "other", "o200k_base"),
    ],
)
def test_a_model_is_known_through_a_gateways_wrapping(logged, name, family, vocabulary):
    facts = model_facts(logged)
    assert (facts.name, facts.family, facts.vocabulary) == (name, family, vocabulary)


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("gpt-4-0613", 8192),
        ("claude-sonnet-4-5-20250929", 200_000),
        ("claude-sonnet-4-5[1m]", None),
        ("gpt-4o-of-our-own", None),
        (None, None),
    ],
)
def test_a_window_is_the_listed_one_or_unknown(model, window):
    assert model_facts(model).window == window
