"""The forty inventive principles of TRIZ, under the names that translations give them."""

import re
from functools import lru_cache

from gigachad.checks.words import Text, word_set

_NAMES = """\
Segmentation|Fragmentation|Division
Taking out|Extraction|Separation|Removal
Local quality
Asymmetry|Symmetry change
Merging|Consolidation|Combining|Combination
Universality|Multifunctionality|Multi-functionality
Nested doll|Nesting|Matryoshka|Russian doll
Anti-weight|Counterweight|Weight compensation|Antiweight
Preliminary anti-action|Prior counteraction|Preliminary counteraction|Prior counter-action
Preliminary action|Prior action
Beforehand cushioning|Cushion in advance|Beforehand compensation|Cushioning
Equipotentiality
The other way round|Inversion|Do it in reverse|Other way around|Reverse
Spheroidality|Curvature|Curvature increase
Dynamics|Dynamicity|Dynamization|Dynamisation|Dynamism|Dynamic parts
Partial or excessive actions|Partial action|Excessive action
Another dimension|Dimensionality change|Transition into a new dimension|New dimension
Mechanical vibration|Vibration
Periodic action
Continuity of useful action|Continuous useful action
Skipping|Rushing through|Hurrying
Blessing in disguise|Convert harm into benefit|Turn lemons into lemonade
Feedback
Intermediary|Mediator
Self-service
Copying
Cheap short-living objects|Cheap disposables|Cheap short-lived objects|Dispose
Mechanics substitution|Replacement of mechanical system|Mechanical substitution
Pneumatics and hydraulics|Pneumatic or hydraulic constructions|Pneumatics|Hydraulics
Flexible shells and thin films|Flexible membranes|Flexible shells|Thin films
Porous materials
Color changes|Colour changes|Changing the color|Optical property changes
Homogeneity
Discarding and recovering|Rejecting and regenerating parts
Parameter changes|Transformation of properties
Phase transitions|Phase change
Thermal expansion
Strong oxidants|Accelerated oxidation
Inert atmosphere|Inert environment
Composite materials|Composites"""
PRINCIPLES = {number: line.split("|") for number, line in enumerate(_NAMES.splitlines(), start=1)}
_BY_NAME = {Text(name).stems: number for number, names in PRINCIPLES.items() for name in names}
_NUMBERED = re.compile(
    r"\s*(?:triz[ -]?)?(?:inventive )?(?:principle |operator )?"
    r"(?:#|no\.? ?)?(\d{1,2})(?!\w|[.,]\d)",
    re.IGNORECASE,
)
_GLOSS = re.compile(r"[:()/,]| [-–—] ")
_NUMBER_AFTER = re.compile(r"\((?:principle )?#?(\d{1,2})\)", re.IGNORECASE)
# Everyday words, which may describe how any principle is applied.
_LOOSE = word_set("combination combining dispose division removal reverse separation")
_LONGEST = 200


def principle_number(operator: object) -> int | None:
    """The principle that an operator names: a number, text that starts with one, or a name."""
    if isinstance(operator, str):
        return _read(operator[:_LONGEST])[0]
    if isinstance(operator, bool) or not isinstance(operator, int | float):
        return None
    return int(operator) if operator in PRINCIPLES else None


def is_misnamed(operator: object) -> bool:
    """Whether it has one principle's number and another's name: "35 Composite materials"."""
    return isinstance(operator, str) and _read(operator[:_LONGEST])[1]


@lru_cache(maxsize=1024)
def _read(operator: str) -> tuple[int | None, bool]:
    """The principle, and whether the rest of the text names another."""
    if numbered := _NUMBERED.match(operator):
        number = int(numbered[1])
        named = _named(operator[numbered.end() :].lstrip(" .:()-–—"), _LOOSE)
        return principle_number(number), named not in (None, number)
    named, after = _named(operator), _NUMBER_AFTER.search(operator)
    return named, after is not None and int(after[1]) != named


def _named(text: str, ignored: frozenset[str] = frozenset()) -> int | None:
    name = Text(_GLOSS.split(text, maxsplit=1)[0])
    if any(map(str.isdigit, name.words)) or ignored.issuperset(name.words):
        return None
    return _BY_NAME.get(name.stems - {"princi"})
