"""Files in the encodings that people's programs save."""

import pytest

from ctxreplay.readers import read_bytes

SAID = {
    "cp1252": "Ma commande n’est pas arrivée. J’ai déjà payé 30 € à la société.",
    "cp1250": "Moje zamówienie jeszcze nie dotarło. Proszę o zwrot pieniędzy, dziękuję.",
    "cp1251": "Мой заказ до сих пор не пришёл. Верните, пожалуйста, деньги.",
    "cp1254": "Siparişim hâlâ gelmedi. Lütfen paramı iade eder misiniz? Teşekkürler.",  # noqa: RUF001
    "shift_jis": "注文した商品がまだ届いていません。返金をお願いします。",
    "gb18030": "我的订单到现在还没有送到，请给我退款，谢谢。",  # noqa: RUF001
}


def saved(words, encoding):
    return f"Customer: {words}\nAgent: Sorry.\n".encode(encoding)


def read(data, **options):
    (session,) = read_bytes(data, "chat.txt", **options)
    return session.first_request, [note for note in session.notes if "UTF-8" in note]


@pytest.mark.parametrize(("encoding", "words"), SAID.items(), ids=SAID)
def test_a_legacy_encoding_is_detected_and_the_guess_is_noted(encoding, words):
    found, (note,) = read(saved(words, encoding))
    assert found == words
    assert note.startswith("The file is not UTF-8; it was read as ")
    assert read(saved(words, encoding), encoding=encoding) == (words, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("words", SAID.values(), ids=SAID)
def test_unicode_is_no_guess_and_outranks_an_encoding_given_for_a_whole_folder(encoding, words):
    assert read(saved(words, encoding)) == (words, [])
    assert read(saved(words, encoding), encoding="cp1251") == (words, [])


@pytest.mark.parametrize("zeros", [1, 64, 4096])
def test_the_zeros_that_a_crash_leaves_do_not_change_the_encoding(zeros):
    line = f'{{"role": "user", "content": "{SAID["cp1251"]}"}}\n'.encode()
    assert read(line * 3 + bytes(zeros)) == (SAID["cp1251"], [])


def test_the_first_accent_may_come_late_in_a_long_file():
    data = saved("Hello.", "ascii") * 10_000 + saved(SAID["cp1252"], "cp1252")
    assert read_bytes(data, "chat.txt")[0].blocks[-2].text == SAID["cp1252"]


def test_plain_ascii_that_names_an_encoding_is_no_guess():
    words = 'My page has <meta charset="windows-1251"> and shows boxes.'
    assert read(saved(words, "ascii")) == (words, [])
