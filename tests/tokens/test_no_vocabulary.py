"""Offline with no vocabulary, counts are labelled estimates and nothing is fetched."""

import base64
import hashlib
import os
from pathlib import Path

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

from ctxreplay import read
from ctxreplay.engine.replay import Replay
from ctxreplay.tokens.calibration import Basis
from ctxreplay.tokens.estimator import PIECE, estimate
from ctxreplay.tokens.tokenizer import tokenizer
from tests.support.sessions import chat, exchanges, policy
from tests.support.shared import SAMPLES


@pytest.mark.parametrize("damaged", [False, True])
def test_counts_are_estimates_until_the_vocabulary_is_there(monkeypatch, tmp_path, damaged):
    if damaged:
        for file in Path(os.environ["TIKTOKEN_CACHE_DIR"]).iterdir():
            (tmp_path / file.name).write_text("cut off")
    session, fetched = chat(*exchanges(2)), []
    with monkeypatch.context() as without:
        without.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
        without.setattr(tiktoken, "get_encoding", fetched.append)
        replay = Replay(session, policy())
    assert (replay.prompt(2).basis, fetched) == (Basis.ESTIMATED, [])
    assert "TIKTOKEN_CACHE_DIR" in replay.index.sizes.explanation
    assert Replay(session, policy()).prompt(2).basis is Basis.COUNTED


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_an_estimate_is_within_five_percent_on_the_samples(path):
    text = "\n".join(block.text for block in read(path)[0].blocks)
    assert estimate(text) == pytest.approx(tokenizer("o200k_base").count(text), rel=0.05)


@pytest.mark.parametrize(
    "text",
    [
        "我昨天下的订单到现在还没有发货。请帮我查一下物流信息。如果今天不能发出我想申请退款。",
        "昨日注文した商品がまだ届いていません。配送状況を確認していただけますか。",
        "어제 주문한 상품이 아직 도착하지 않았습니다. 배송 상태를 확인해 주시겠어요?",
        "मेरा ऑर्डर अभी तक नहीं आया है। कृपया बताइए कि पार्सल कहाँ है और वह कब तक पहुँचेगा।",
        "สินค้าที่สั่งเมื่อวานยังมาไม่ถึง ช่วยตรวจสอบสถานะการจัดส่งให้หน่อยได้ไหม",
        "Meine Bestellung ist noch nicht angekommen. Können Sie nachsehen, wo das Paket ist?",
        base64.b64encode(hashlib.shake_128().digest(900)).decode(),
        hashlib.shake_128().hexdigest(900),
        " " * 1_000_000,
    ],
    ids=["zh", "ja", "ko", "hi", "th", "de", "base64", "hex", "spaces"],
)
def test_other_scripts_and_encoded_data_are_estimated_within_a_fifth(text):
    assert estimate(text) == pytest.approx(tokenizer("o200k_base").count(text), rel=0.2)


@given(st.text(st.characters()))
def test_every_character_is_in_a_piece_and_every_piece_costs_something(text):
    pieces = PIECE.findall(text)
    assert "".join(pieces) == text
    assert estimate(text) >= len(pieces)
