"""Which digits are a phone number in some country, and the ways of writing one number."""

import re
from functools import cache

_NATIONAL = re.compile(r"0([1-9]\d{7,11})")
_INTERNATIONAL = re.compile(r"(?:\+|00)([1-9]\d{8,14})")


def other_diallings(text: str) -> list[str]:
    """The digits of 07700 900123 behind each country's code, and of +44 7700 900123 behind a 0.

    Empty for what is no phone number.
    """
    signs = re.sub(r"\(0\)|[ ()./-]", "", text)
    if match := _NATIONAL.fullmatch(signs):
        return [f"{country}{match[1]}" for country in range(1, 1000)]
    if match := _INTERNATIONAL.fullmatch(signs):
        return [trunk + match[1][length:] for length in (1, 2, 3) for trunk in ("0", "")]
    return []


def dials_same(one: str, other: str) -> bool:
    digits = re.sub(r"\(0\)|\D|^00", "", other)
    return digits[-7:] in re.sub(r"\D", "", one) and digits in other_diallings(one)


def is_dialled(digits: str) -> bool:
    """Whether some country's numbering plan has it, with or without that country's code."""
    at_home, from_abroad = _plans()
    return bool(at_home.fullmatch(digits) or (len(digits) > 10 and from_abroad.fullmatch(digits)))


@cache
def _plans() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The library's plans as one pattern: asking it for each country takes 100 times as long."""
    import phonenumbers

    at_home, from_abroad = [], []
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        plan = phonenumbers.PhoneMetadata.metadata_for_region(region)
        if not (plan and plan.general_desc):
            continue
        from_abroad.append(f"{plan.country_code}(?:{plan.general_desc.national_number_pattern})")
        example = phonenumbers.example_number(region)
        written = example and phonenumbers.format_number(
            example, phonenumbers.PhoneNumberFormat.NATIONAL
        )
        trunk = plan.national_prefix or ""
        needs_trunk = (written or "").lstrip("(").startswith(trunk)
        for lines in (plan.mobile, plan.fixed_line, plan.toll_free, plan.voip, plan.uan):
            if lines and lines.national_number_pattern:
                optional = "" if needs_trunk and lines is not plan.mobile else "?"
                at_home.append(f"(?:{trunk}){optional}(?:{lines.national_number_pattern})")
    return re.compile("|".join(dict.fromkeys(at_home))), re.compile("|".join(from_abroad))
