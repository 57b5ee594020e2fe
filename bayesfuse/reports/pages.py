"""The template engine, and how numbers are written."""

import math
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesfuse.logs import ROUNDING
from bayesfuse.text import first_few, without_controls

_LONGEST_WORD = 24
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def strength(log10_bf: float) -> str:
    """A Bayes factor or its reciprocal, whichever is above 1, in two digits rounded toward 1."""
    if math.isinf(log10_bf):
        return "∞"
    digits, exponent = _two_digits(log10_bf)
    if exponent >= 7:
        return f"{digits / 10:g} × 10{str(exponent).translate(_SUPERSCRIPTS)}"
    return f"{digits * 10 ** (exponent - 1):,}" if exponent else f"{digits / 10:g}"


def ratio(log10_bf: float) -> str:
    """A Bayes factor as people say it: 1,200 or 1/35."""
    text = strength(log10_bf)
    if log10_bf > 0 or text == "1":
        return text
    return f"1/({text})" if "×" in text else f"1/{text}"


def number(value: float, spec: str = ".2f") -> str:
    """With a true minus sign, and none on zero."""
    return typeset(format(value, f"z{spec}"))


def digits(value: float, count: int = 3) -> str:
    """Rounded to so many significant digits, with no exponent unless it is very large or small."""
    return number(float(f"{value:.{count}g}"), ",.9g")


def typeset(numeral: str) -> str:
    return numeral.replace("-", "−").replace("inf", "∞")


def share(fraction: float) -> str:
    """Per cent, which is 0 or 100 only if it is so exactly."""
    if 0 < fraction < 0.001 or 0.999 < fraction < 1:
        return "under 0.1%" if fraction < 0.5 else "over 99.9%"
    return f"{fraction:.1%}"


def name_class(name: str) -> str:
    """The style of a cell with a name in it. Only a word that might run off the page may be broken."""
    return "breakable" if max(map(len, name.split()), default=0) > _LONGEST_WORD else ""


def render(template: str, **values: object) -> str:
    """Fill a template. Markup and control characters are escaped, so users' text stays text."""
    return without_controls(_environment().get_template(template).render(**values))


@cache
def _environment() -> Environment:
    """It keeps the compiled templates, since compiling takes most of the time of a case's report."""
    environment = Environment(
        loader=PackageLoader("bayesfuse.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"ratio": ratio, "number": number, "share": share, "thousands": "{:,}".format}
    environment.filters |= {"typeset": typeset, "digits": digits, "first_few": first_few, "name_class": name_class}
    environment.tests["nan"] = math.isnan
    return environment


def _two_digits(log10_bf: float) -> tuple[int, int]:
    exponent, fraction = divmod(abs(log10_bf) + ROUNDING, 1)
    return min(int(10 ** (fraction + 1)), 99), int(exponent)
