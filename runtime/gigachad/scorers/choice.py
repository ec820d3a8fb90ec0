"""`choice`: the one option letter that the answer gives is the key."""

import re
from collections import deque
from string import ascii_uppercase
from typing import Any

from gigachad.core.errors import GigachadError, Refusal
from gigachad.core.faults import brief
from gigachad.core.functions import declare
from gigachad.core.score import Score
from gigachad.core.task import Task
from gigachad.parsing.strict import decoded
from gigachad.scorers.keys import as_text, compared, texts

_USUAL_OPTIONS = 10
_MOST_MENTIONS = 5000
_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_DRESSING = re.compile(r"[*_`$\"“”]|\\(?:text|textbf|mathrm|mathbf)\b|\\[()\[\]]")
_ALONE = re.compile(r"[\s(\[{']*+([A-Za-z])[\s)\]}.:!']*+")
_LETTER = re.compile(
    r"(?<![A-Za-z\d°])(?<![A-Za-z][-.'’])[A-Za-z](?![A-Za-z\d+#]|[-.'’][A-Za-z])(?![À-ɏ])(?<![À-ɏ].)"
)
# What stands before a letter:
_MARK = re.compile(
    r"(?i)(?:\b(?:answer|(?:correct|right|best|final|my) (?:option|choice|one))"
    r"(?: is| would be| must be| should be| ?[:=-])+"
    r"|\\boxed|####|\bI (?:choose|pick|select)|答案是?:?)"
    r"[\s:{(\['\"]*(?:(?:option|choice|letter|either|probably|clearly) \(?)*\Z"
)
_DENIAL = re.compile(
    r"(?i)(?:\bnot|n['’]t|\bneither|\bnor|\bnever|\bexcept|\brather than|\binstead of|\beliminate"
    r"|\brule[sd]? out|\b(?:wrong|incorrect) \w+ is)"
    r"(?: be| choose| pick)?(?: option| choice)? [(\[]?\Z"
)
_NAMED = re.compile(r"(?i)(?:[(\[]|\b(?:option|choice) )\Z")
_LINE_START = re.compile(r"(?:\A|\n)[ \t-]*\Z")
_SENTENCE_START = re.compile(r"(?:\A|[\n.!?:)])\s*\Z")
_HEDGE = re.compile(
    r"(?i)(?:\b(?:or|maybe|perhaps|possibly|also|be)|[,/&]|\band)(?: option| choice)? ?[(\[]?\Z"
)
_JOINT = re.compile(r"(?i)[)\]}]?(?:[ ,/&]|\b(?:or|and|nor|option|choice)\b)++[(\[]?")
# What stands after it:
_RIGHT = re.compile(r"(?i)[)\]]? is (?:the )?(?:correct|right|best|answer)\b")
_WRONG = re.compile(r"(?i)[)\]]? (?:(?:is|are) (?:wrong|incorrect|false|not)\b|(?:is|are)n['’]t)")
_PROSE = re.compile(
    r" (?!(?:is|or|and|nor|because|since|as|but|seems|looks|fits|was|would be)\b)[^\W\d_]"
)
_CLAUSE_END = re.compile(r"[)\]}.,:;!]|[ \t]*(?:\n|\Z)| (?:or|and) ")


@declare(version=1, needs="expected")
def choice(output: str, task: Task) -> Score:
    listed = decoded(task.get("choices"))
    options = [as_text(one).casefold() for one in listed] if isinstance(listed, list) else []
    keys = [_key_letter(key, options, task.expected) for key in texts(task.expected)]
    count = max(len(options) or _USUAL_OPTIONS, ascii_uppercase.index(max(keys)) + 1)
    text = _DRESSING.sub("", output.translate(_WIDE))
    if alone := _ALONE.fullmatch(text):
        given = {alone[1].upper()}
    elif (said := output.casefold().removesuffix(".")) in options[:26]:
        given = {ascii_uppercase[options.index(said)]}
    else:
        given = _letters_given(text, ascii_uppercase[:count])
    if not given:
        raise Refusal("the answer gives no option letter", "no_answer")
    if len(given) > 1:
        raise Refusal(f"the answer gives several options: {', '.join(sorted(given))}", "hedged")
    return compared(given <= set(keys), " or ".join(keys), min(given))


def _key_letter(key: str, options: list[str], expected: Any) -> str:
    if alone := _ALONE.fullmatch(key):
        return alone[1].upper()
    is_index = key.isdecimal() and len(key) < 3 and int(key) < len(options[:26])
    if key.casefold() in options[:26] and not (is_index and isinstance(expected, int)):
        return ascii_uppercase[options.index(key.casefold())]
    if is_index:
        return ascii_uppercase[int(key)]
    raise GigachadError(
        "the scorer choice needs a letter in `expected`, or the index or text of one of the row's"
        f" `choices`, not {brief(key)}"
    )


class _Mention:
    def __init__(self, found: re.Match[str]) -> None:
        self.letter, self.start, self.end = found[0].upper(), found.start(), found.end()
        before = found.string[max(0, self.start - 50) : self.start]
        after = found.string[self.end : self.end + 30]
        self.is_marked = bool(_MARK.search(before) or _RIGHT.match(after))
        self.is_denied = bool(_DENIAL.search(before))
        self.is_called_wrong = bool(_WRONG.match(after))
        self.is_rival = bool(_HEDGE.search(before))
        self.opens_sentence = bool(_SENTENCE_START.search(before))
        self.is_set_off = (
            bool(_NAMED.search(before))
            or after.startswith(")")
            or bool(_LINE_START.search(before) and _CLAUSE_END.match(after))
        )
        if found[0].islower():
            stands_out = self.is_marked or self.is_set_off or self.is_rival
            self.is_letter = stands_out and bool(_CLAUSE_END.match(after))
        else:
            may_be_word = self.letter == "I" or (self.letter == "A" and self.opens_sentence)
            self.is_letter = not (may_be_word and _PROSE.match(after))


def _letters_given(text: str, letters: str) -> set[str]:
    """The last marked letter; else those set off as options; else all. Each with its rivals."""
    found = (one for one in _LETTER.finditer(text) if one[0].upper() in letters)
    groups: list[list[_Mention]] = []
    for mention in map(_Mention, deque(found, maxlen=_MOST_MENTIONS)):
        if not mention.is_letter:
            continue
        if groups and _is_list(text, groups[-1], mention):
            groups[-1].append(mention)
        else:
            groups.append([mention])
    stated: list[list[_Mention]] = []
    withdrawn: dict[str, int] = {}
    for group in groups:
        if group[0].is_denied or group[-1].is_called_wrong:
            withdrawn |= {mention.letter: mention.start for mention in group}
        else:
            stated.append(group)
    stated = [g for g in stated if any(one.start > withdrawn.get(one.letter, -1) for one in g)]
    if marked := [group for group in stated if group[0].is_marked or group[-1].is_marked]:
        last = marked[-1][0].start
        line_end = text.find("\n", last) % (len(text) + 1)
        called_right = [g for g in marked if _RIGHT.match(text, g[-1].end)]
        rivals = [g for g in stated if g[0].is_rival and last < g[0].start < line_end]
        stated = [marked[-1], *rivals, *(called_right if marked[-1] in called_right else [])]
    elif any(group[0].is_set_off for group in stated):
        stated = [g for g in stated if g[0].is_set_off or g[0].is_rival or g[0].opens_sentence]
    return {mention.letter for group in stated for mention in group}


def _is_list(text: str, group: list[_Mention], mention: _Mention) -> bool:
    """As in "A, B or C". A lone comma may also part two clauses: "not A, B"."""
    joint = _JOINT.fullmatch(text, group[-1].end, mention.start)
    if not joint or joint[0].strip("()[] ") != ",":
        return bool(joint)
    goes_on = _JOINT.match(text, mention.end) and not _RIGHT.match(text, mention.end)
    if group[0].is_denied:
        return bool(goes_on)
    return not (group[0].is_marked and mention.is_called_wrong)
