"""The grammar of weights written as text. Nothing here reaches `eval`.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed}
signed  = {"+" | "-"} atom [("**" | "^") ["-"] digits]
atom    = number | parameter | "(" sum ")"
"""

import math
import re

from flint import fmpq, fmpz

from exactvat.errors import InputError, quoted
from exactvat.exact.weights import RationalFunction, Weight

MAX_EXPONENT = 10_000
MAX_DEPTH = 50
MAX_DEGREE = 1_000
MAX_TERMS = 20_000
MAX_BITS = 1_000_000
MAX_POLYNOMIAL_BITS = 20_000_000

NAME = re.compile(r"[^\W\d]\w*")
DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?")
FRACTION = re.compile(r"-?[0-9]+(?:/0*[1-9][0-9]*)?")
_TYPESET = str.maketrans("−–×·", "--**")
_TOKEN = re.compile(rf"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|{NAME.pattern}|\*\*|\S")


def parse_decimal(text: str) -> tuple[fmpq, int] | None:
    """The exact value of a decimal literal and its number of places, or None if `text` is something else."""
    if not (match := DECIMAL.fullmatch(text)):
        return None
    sign, whole, fraction, exponent = match.groups("")
    if abs(power := fmpz(exponent.removeprefix("+") or "0")) > MAX_EXPONENT:
        raise InputError(f"the exponent of {quoted(text)} is beyond the limit of {MAX_EXPONENT}")
    places = len(fraction) - int(power)
    value = fmpq(fmpz(whole + fraction)) / fmpq(10) ** places
    return -value if sign == "-" else value, places


def parse_weight(text: str) -> Weight:
    """Read a number or a rational function.

    >>> parse_weight("0.85"), parse_weight("(1 - p^2) / (1 + p)")
    (17/20, 1 - p)
    """
    if FRACTION.fullmatch(text):
        return fmpq(text)
    parser = _Parser(text)
    value = parser.sum(0)
    if parser.token:
        raise parser.unexpected("an operator")
    return value


def _extent(weight: Weight) -> tuple[int, int, int]:
    """Terms, degree and bits."""
    if isinstance(weight, fmpq):
        return 1, 0, weight.height_bits()
    parts = weight.numerator, weight.denominator
    bits = max(coefficient.height_bits() for part in parts for coefficient in part.coeffs())
    return max(map(len, parts)), max(int(part.total_degree()) for part in parts), bits


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.matches = text, _TOKEN.finditer(text.translate(_TYPESET))
        self.token, self.column = "", 0
        self.take()

    def take(self) -> str:
        taken, match = self.token, next(self.matches, None)
        self.token, self.column = (match[0], match.start()) if match else ("", len(self.text))
        return taken

    def error(self, problem: str) -> InputError:
        return InputError(f"{quoted(self.text)}, character {self.column + 1}: {problem}")

    def unexpected(self, wanted: str) -> InputError:
        hint = "; write decimals with a point" if self.token == "," else ""
        return self.error(f"expected {wanted}, found {quoted(self.token) if self.token else 'the end'}{hint}")

    def afford(self, terms: int, degree: int, bits: int) -> None:
        """Refuse a result of this size before it is computed."""
        if terms > MAX_TERMS or degree > MAX_DEGREE or bits > MAX_BITS or terms * bits > MAX_POLYNOMIAL_BITS:
            raise self.error(f"too large; the limits are degree {MAX_DEGREE}, {MAX_TERMS} terms and {MAX_BITS} bits")

    def afford_product(self, left: Weight, right: Weight) -> None:
        (m, d, b), (n, e, c) = _extent(left), _extent(right)
        self.afford(m * n, d + e, b + c)

    def sum(self, depth: int) -> Weight:
        value = self.product(depth)
        while self.token in ("+", "-"):
            sign, term = self.take(), self.product(depth)
            if any(isinstance(x, RationalFunction) and not x.denominator.is_one() for x in (value, term)):
                self.afford_product(value, term)
            value = value + term if sign == "+" else value - term
        return value

    def product(self, depth: int) -> Weight:
        value = self.signed(depth)
        while self.token in ("*", "/"):
            sign, factor = self.take(), self.signed(depth)
            self.afford_product(value, factor)
            if sign == "/" and not factor:
                raise self.error("division by zero")
            value = value * factor if sign == "*" else value / factor
        return value

    def signed(self, depth: int) -> Weight:
        negative = False
        while self.token in ("+", "-"):
            negative ^= self.take() == "-"
        value = self.atom(depth)
        if self.token in ("**", "^"):
            self.take()
            value = self.power(value)
        return -value if negative else value

    def power(self, base: Weight) -> Weight:
        inverse = self.token == "-" and self.take()
        if not re.fullmatch("[0-9]{1,5}", self.token) or int(self.token) > MAX_EXPONENT:
            raise self.unexpected(f"a whole exponent of at most {MAX_EXPONENT}")
        if inverse and not base:
            raise self.error("division by zero")
        exponent, (terms, degree, bits) = int(self.token), _extent(base)
        self.afford(1, degree * exponent, bits * exponent)
        self.afford(math.comb(terms + exponent - 1, exponent), 0, bits * exponent)
        self.take()
        if self.token in ("**", "^"):
            raise self.error("an exponent is one whole number, not a power")
        return base ** (-exponent if inverse else exponent)

    def atom(self, depth: int) -> Weight:
        if self.token == "(":
            if depth == MAX_DEPTH:
                raise self.error(f"more than {MAX_DEPTH} nested brackets")
            self.take()
            value = self.sum(depth + 1)
            if self.token != ")":
                raise self.unexpected("')'")
            self.take()
            return value
        if decimal := parse_decimal(self.token):
            self.take()
            return decimal[0]
        if NAME.fullmatch(self.token):
            name = self.take()
            if self.token == "(":
                raise self.error(f"{quoted(name)} is a function call; a weight uses only + - * / and whole powers")
            return RationalFunction.parameter(name)
        raise self.unexpected("a number, a parameter or '('")
