"""What masking leaves of personal numbers in made-up sentences, and takes of order numbers."""

import random
import re
from collections import Counter
from typing import NamedTuple

import phonenumbers
from phonenumbers import PhoneNumberFormat, PhoneNumberType
from stdnum import iban, luhn

from ctxreplay.privacy import Masker
from ctxreplay.store import Store

_LANGUAGES = {
    "GB US AU IN SG": (
        "Please refund the order to {}.|About my ticket, just in case {}|{}|It is {}, thanks",
        "My order number is {}.|I still have not received {}.",
    ),
    "DE AT CH": (
        "Zur Bestellung: bitte an {} senden.|Es ist die {}, danke.",
        "Meine Bestellnummer ist {}.|Wo bleibt {}?",
    ),
    "FR BE": (
        "Pour ma commande, utilisez le {}.|C'est le {} merci",
        "Ma commande n° {} est en retard.|Où en est {} ?",
    ),
    "ES MX AR": ("Mi número es {}|Para el pedido use {}, gracias.", "Mi pedido {} no llega."),
    "BR PT": ("Pode usar o {}, obrigado.|O do pedido é {}", "Meu pedido {} não chegou."),
    "IT": ("Usate pure {} per favore.", "Il mio ordine {} è in ritardo."),
    "NL DK NO PL": ("U kunt {} gebruiken.|Det er {}.|To jest {}, dziękuję", "Gdzie jest {}?"),
    "RU UA": ("По заказу пишите сюда: {}|Вот он, {}.", "Мой заказ {} опаздывает."),
    "TR": ("Lütfen {} kullanın.", "Siparişim {} gelmedi."),  # noqa: RUF001
    "JP CN KR": ("{}にお願いします。|请用{}谢谢|{}입니다", "注文番号は{}です。"),
}
_IBAN_DIGITS = {"DE": 18, "AT": 16, "BE": 12, "ES": 20, "FR": 23, "PL": 24, "NO": 11, "PT": 21}
_CARDS = (("4", 16), ("51", 16), ("2221", 16), ("37", 15), ("6011", 16), ("62", 19), ("36", 14))
_ORDERS = "A-#### ORD-######## ##### ###### ######## ########## 1##-#######-####### W#######"


class Sentence(NamedTuple):
    """A sentence with one number."""

    kind: str
    number: str
    text: str

    def shows_in(self, text: str) -> bool:
        """By its last nine digits, in a text that `squeezed` gave."""
        return re.sub(r"\W", "", self.number)[-9:] in text


def squeezed(text: str) -> str:
    return re.sub(r"[\s()./-]", "", text)


def sentences(count: int, seed: int, kinds: tuple[str, ...]) -> list[Sentence]:
    draw, made = random.Random(seed), []
    for _ in range(count):
        regions, (personal, of_orders) = draw.choice(list(_LANGUAGES.items()))
        kind = draw.choice(kinds)
        number = _number(kind, draw.choice(regions.split()), draw)
        frames = of_orders if kind == "order" else personal
        made.append(Sentence(kind, number, draw.choice(frames.split("|")).format(number)))
    return made


def _number(kind: str, region: str, draw: random.Random) -> str:
    def digits(count: int) -> str:
        return "".join(draw.choices("0123456789", k=count))

    if kind == "order":
        return re.sub(
            "#+",
            lambda run: str(draw.randint(1, 9)) + digits(len(run[0]) - 1),
            draw.choice(_ORDERS.split()),
        )
    if kind == "phone":
        return _phone(region, draw)
    if kind == "card":
        prefix, length = draw.choice(_CARDS)
        number = prefix + digits(length - len(prefix) - 1)
        number += luhn.calc_check_digit(number)
    else:
        country, length = draw.choice(list(_IBAN_DIGITS.items()))
        account = digits(length)
        number = country + iban.calc_check_digits(f"{country}00{account}") + account
    return draw.choice(("", " ", "-")).join(re.findall(".{1,4}", number))


def _phone(region: str, draw: random.Random) -> str:
    line = draw.choice((PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE))
    number = phonenumbers.example_number_for_type(region, line)
    assert number
    assert number.national_number
    stem = number.national_number // 10_000 * 10_000
    number.national_number = stem + draw.randrange(10_000)
    while not phonenumbers.is_valid_number(number):
        number.national_number = stem + draw.randrange(10_000)
    forms = (PhoneNumberFormat.NATIONAL, PhoneNumberFormat.INTERNATIONAL, PhoneNumberFormat.E164)
    written = phonenumbers.format_number(number, draw.choices(forms, (4, 1, 1))[0])
    return draw.choice((written, written, re.sub(r"[^\d+]", "", written)))


def main() -> None:
    masker = Masker(Store())
    personal = sentences(500, 20, ("phone", "card", "bank"))
    print(f"left: {sum(one.shows_in(squeezed(masker.text(one.text))) for one in personal)} of 500")
    orders = sentences(500, 20, ("order",))
    lost = [one for one in orders if one.number not in masker.text(one.text)]
    print(f"order numbers masked by mistake: {len(lost)} of 500")
    shapes = [Counter(re.sub(r"\d", "#", one.number) for one in some) for some in (lost, orders)]
    for shape, count in shapes[1].items():
        print(f"  {shape}: {shapes[0][shape]} of {count}")


if __name__ == "__main__":
    main()
