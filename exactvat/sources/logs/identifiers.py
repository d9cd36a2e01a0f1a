"""A log has real identifiers, where the model of a program names each by the order in which an episode shows it."""

from __future__ import annotations

import re

SYMBOL = re.compile(r"<id \d+(?: in ([a-z0-9 ]+))?>")
_SHAPES = {
    "": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "decimal": r"[0-9]{12,}",
    "hex": r"[0-9a-f]{16,}",
    "base64": r"[A-Za-z0-9_-]{11,}",
}
_SHAPES |= {"capitals": _SHAPES[""].upper(), "hex capitals": _SHAPES["hex"].upper()}
_UUID4 = re.compile(r".{14}4...-[89abAB].*")
_PLAIN = {"", "capitals", "hex", "hex capitals"}
"""These spellings of one identifier have the same digits, and no word looks like them."""


class Identifiers:
    """Those that one episode has shown."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self.is_doubtful = False
        """Whether some text may have been named otherwise than the program would name it."""
        self.other_uuid: str | None = None
        """One that `uuid4` never gives. A program may still make one from a token, and its symbol does not say."""

    def masked(self, text: str, possible: str) -> str:
        """`possible` has the outputs that the model allows here. Their spellings of an identifier are looked for."""
        wanted = set(SYMBOL.findall(possible))
        forms, known = [form for form in _SHAPES if form in wanted], len(self._numbers)

        def symbol(match: re.Match[str]) -> str:
            if match[0] in possible:  # a constant
                return match[0]
            form = forms[int(match.lastindex or 1) - 1]
            if form in ("", "capitals") and not _UUID4.fullmatch(match[0]):
                self.other_uuid = match[0]
            digits = match[0].replace("-", "").lower() if form in _PLAIN else match[0]
            return f"<id {self._numbers.setdefault(digits, len(self._numbers) + 1)}{f' in {form}' * bool(form)}>"

        shapes = "|".join(f"({_SHAPES[form]})" for form in forms)
        masked = re.sub(f"(?<![0-9A-Za-z])(?:{shapes})(?![0-9A-Za-z])", symbol, text) if forms else text
        self.is_doubtful |= not wanted <= _PLAIN or len(self._numbers) > known + 1
        return masked
