"""What masking takes, and what it must leave."""

import re

import pytest

from ctxreplay.privacy import Masker
from tests.support.private import KEYED, kinds

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq8" + "x7Lm2Pv9" * 5
PEM = f"-----BEGIN RSA PRIVATE {'KEY'}-----\n{RANDOM}\n{RANDOM}"


@pytest.fixture
def masker():
    return Masker(KEYED)


@pytest.mark.parametrize(
    ("kind", "marked"),
    [
        ("EMAIL", "Write to «ana.o'neil+shop@mail.example.co.uk»."),
        ("EMAIL", "'«josé@exämple.de»'"),
        ("EMAIL", "请发到«li@example.cn»谢谢"),
        ("EMAIL", "https://shop.example/?to=«ana%40example.com»&x=1"),
        ("EMAIL", 'cut short: {"body": "Hello,\\n«ana@example.com»\\n'),
        ("EMAIL", "<mailto:«ana@example.com»>"),
        ("PHONE", "«+1 (415) 555-0132», or «(415) 555-0133» or «415.555.0134»."),
        ("PHONE", "«+44 20 7946 0958» and «+4915112345678»"),
        ("PHONE", "«020 7946 0958»; «06 12 34 56 78»; «07700 900123»"),
        ("PHONE", "«415-555-0132» «415-555-0133»"),
        ("PHONE", "«1-800-555-0199»"),
        ("PHONE", "My phone number is «4155550132»."),
        ("PHONE", "call me back on «555-0132»"),
        ("PHONE", "2025-03-14 «415-555-0132»"),
        ("PHONE", "ana,«415-555-0132»,42"),
        ("PHONE", "«07700900456»"),
        ("PHONE", "call me about my order on «020 7946 0958»"),
        ("PHONE", "My work number, just in case «415-555-0132»"),
        ("PHONE", "The phone number on the account is «4155550132»"),
        ("PHONE", "The phone for this order: «4155550132»"),
        ("PHONE", "Tel. «030/12345678», Tel.«030 1234567-0», Handynummer ist «01711234567»"),
        ("PHONE", "Mi número es «612 345 678»"),
        ("PHONE", "мой телефон «8 916 123-45-67» («+7 (916) 123-45-67»)"),
        ("PHONE", "«020 7946 0958» 10am, «415-555-0132»x12, whatsapp_«447700900123»"),
        ("PHONE", "رقمي «٠٥٠١٢٣٤٥٦٧»، 番号は«０９０－１２３４－５６７８»です"),  # noqa: RUF001
        ("BANK", "«DE89 3704 0044 0532 0130 00» bitte, «gb82west12345698765432» thanks"),
        ("BANK", "IBAN«FR14 2004 1010 0505 0001 3M02 606». «NL91 ABNA 0417 1643 00» Ana"),
        ("BANK", "sort code «20-00-00», account number «55779911», routing «021000021»"),
        ("PHONE", "«9876543210»/«9123456780», Mob-«9876543210», Ph-«415-867-5309»"),
        ("PHONE", "me on «07911123456»thanks, vx«13812345678»"),
        ("CARD", "«4539, 1488, 0343, 6467» or «4539_1488_0343_6467»"),
        ("BANK", "s/c «20-00-00» a/c «55779911»"),
        ("BANK", "Es la «2100 0418 45 0200051332»"),
        ("CARD", "The card I used for the order is «4111 1111 1111 1111»"),
        ("CARD", "Please refund the order to «4111 1111 1111 1111»"),
        ("CARD", "Other card #«4242 4242 4242 4242», order «4111111111111111», no«4222222222222»"),
        ("CARD", "1187 «4111 1111\n1111 1111» 123 and «2200 0000 0000 0004»"),
        ("CARD", "«4111 1111 1111 1111» 12/27"),
        ("CARD", "«5555-5555-5555-4444», «378282246310005» and «3782 822463 10005»"),
        ("CARD", "my card number is «4111 1111 1111 1112»"),
        ("IP", "from «203.0.113.7»:8080, «10.0.0.12»/24 and http://«192.168.1.20»/a."),
        ("IP", "«2001:db8::8a2e:370:7334» and [«fe80::1»]:80"),
        ("KEY", f"«sk-proj-{RANDOM}» «ghp_{RANDOM}» «xoxb-12-{RANDOM}» «sk_live_{RANDOM}»"),
        ("KEY", f"«AKIA{'IOSFODNN7EXAMPLE'}», «AIza{RANDOM}», «hf_{RANDOM}»"),
        ("KEY", f"«eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}»"),
        ("KEY", f"Authorization: Bearer «{RANDOM}»"),
        ("KEY", "Authorization: Basic «YWxhZGRpbjpvcGVuc2VzYW1l»"),
        ("KEY", f"«{PEM}\n-----END RSA PRIVATE KEY-----» is it"),
        ("KEY", f"«{PEM}»\nand so on"),
        ("KEY", "postgres://app:«s3cret»@db.example.com/shop"),
        ("KEY", f"export AWS_SECRET_ACCESS_KEY=«{RANDOM}/a+b»"),
        ("KEY", "My password is «hunter2»."),
        ("KEY", "login(password='«correct horse»')"),
        ("KEY", '{"api_key": "«0a1b2c3d4e5f»", "max_tokens": 40000000}'),
    ],
)
def test_it_takes_exactly_the_value(masker, kind, marked):
    assert kinds(masker.text(re.sub("[«»]", "", marked))) == re.sub("«[^»]*»", kind, marked)


@pytest.mark.parametrize(
    "text",
    [
        "Order A-1187, #W2378156, 112-4567890-1234567, ORD-415-555-0132",
        "order number 4155550132, Bestellnummer: 48213377, my ticket #48213377, $20123456",
        '{"order_id": "4111111111111112", "item_id": 4155550132, "call_id": "12345678"}',
        "4111111111111112 and 1Z999AA10123456784 and 9400111899223197428490",
        "2025-03-14, 14.03.2025, 03-04-2025 10:15, 01.02.2025 10, 2025-03-14T12:00:00+05:30",
        "1741953600, 1741953600000, 12:30:45 and 20250314120000",
        "v1.2.3.4, version 10.0.19041.1, version: 1.2.3.4, numpy==1.26.4.1, Chrome/120.0.0.0",
        "3.11.4, 1.2.3.4.5, 999.1.1.1, react@18.2.0, logo@2x.png, git@github.com:a/b.git",
        "9fceb02d0ae598e95dc970b74767f19372d61af8 550e8400-e29b-41d4-a716-446655440000",
        "sha256:9fce4111111111111111aa 0.4111111111111111 +3.14159265358 $1,234,567.89",
        "127.0.0.1:8501, 0.0.0.0, ::1, std::vector, a[2000::2], 00:1a:2b:3c:4d:5e",
        "token = next_token; password = get_password(); api_key = os.environ['KEY']",
        "password: str, secret=${SECRET_1}, token = self.token2, the password is wrong",
        "sk-learn-is-a-library-for-models, a bearer instrument-of-debt, @pytest.fixture",
        "  1327\t\n  1328\treturn 6594 + 3925, lines 1138-1165, a.go:3022-3026, (0.495385, 1)",
        "Total 1.234.567,89 EUR, 12000000元, 01.03-05.03.2026, in 2021, 2022, 2023, 2028",
        "978-3-16-148410-0, 2024-2025, 10.30-11.45, 20250314, 10 20 30 40 50 60 70 80 90 100 110",
    ],
)
def test_it_leaves_what_only_looks_personal(masker, text):
    assert masker.text(text) == text


@pytest.mark.parametrize(
    "ways",
    [
        ("Ana@Example.com", "ana@example.com", "ana%40example.com"),
        ("+1 415 555 0132", "(415) 555-0132", "+14155550132"),
        ("4111-1111-1111-1111", "4111111111111111"),
        ("DE89 3704 0044 0532 0130 00", "de89370400440532013000"),
        ("2001:db8::1", "2001:0DB8:0:0:0:0:0:1"),
    ],
)
def test_one_value_written_in_several_ways_has_one_placeholder(masker, ways):
    assert len({masker.text(way) for way in ways}) == 1


@pytest.mark.parametrize(
    "unit",
    ["a", "1", "1 ", "a@", "@a.", "1.", "2001:", "+1(", "sk-", "eyJ", "token=", "://a:", '"', "\\"],
)
def test_a_long_run_of_near_misses_is_got_through(masker, unit):
    """A search that went back over its text would take minutes here."""
    text = unit * (50_000 // len(unit))
    assert masker.text(f"{text} ana@example.com").endswith(masker.text(" ana@example.com"))
