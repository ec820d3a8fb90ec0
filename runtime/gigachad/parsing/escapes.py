"""What the backslashes in a string mean, when some of them are not JSON's."""

import json
import re

from gigachad.parsing.syntax import Fault

_VALID = r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})'
_UP_TO_INVALID = re.compile(rf"(?:[^\\]++|{_VALID})*+")
_ESCAPE = re.compile(
    r"(?s)\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)"
)
# LaTeX commands whose first letter makes a valid escape.
_COMMAND = re.compile(
    r"\\(?:b(?:ar|egin|eta|f|ig+|inom|mod|oldsymbol|ot|oxed|ullet)|f(?:lat|orall|rac)"
    r"|n(?:abla|eg|eq?|ewline|ot|otin|u)|r(?:angle|ceil|floor|ho|ight|ightarrow|m)"
    r"|t(?:anh?|au|ext(?:bf|it|rm|tt)?|frac|heta|herefore|ilde|imes|op?|riangle))(?![a-zA-Z])"
)
_PATH = re.compile(r"(?:(?<!\w)[A-Za-z]:|^\.\.?|%\w++%)\\[\w$.]")
_USUAL_DRIVE = re.compile(r"[CD]:\\[bfnrt]\w")
_FORMULA = re.compile(
    r"\A\^|(?<!\\)(?:\$\Z|\.[*+]|[\])][*+?{]|\w\^|\|)|\\\((?:\w\\|.{0,80}?[=+<>])"
)
_MARKDOWN = frozenset("_*#&!$%@~<>:-+=?`")
_BRACKETED_WORDS = re.compile(r"\\\[\d++\\\]|\\[(\[][A-Za-z]{3}[\w ]*+\\[)\]]")
_SPELLINGS = str.maketrans({"\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t"})
_TWO_WAYS = re.compile(
    rf"""(?x) {_COMMAND.pattern}
    | \\[bfr][A-Za-z]\w*+                       # Nobody means these controls before a letter.
    | (?<=\$)\\[nt][a-z]++ | \\t[a-z]++(?=\{{)   # Other LaTeX.
    | (?: (?<=\b[A-Za-z]:) | (?<=\A\.) | (?<=\A\.\.) | (?<=[A-Z]%) ) \\[nt][a-z]\w*+
    """
)
_FILE = re.compile(r"[\w.-]++(?=(\\[nt]\w++))[\w\\-]++\.[A-Za-z]\w{0,4}+")
_DECODER = json.JSONDecoder(strict=False)


def has_invalid_escape(text: str) -> bool:
    return not _UP_TO_INVALID.fullmatch(text)


def looks_unescaped(body: str) -> bool:
    """Whether valid escapes read better as LaTeX or a path, given a writer who escapes badly."""
    return "\\\\" not in body and bool(_COMMAND.search(body) or _USUAL_DRIVE.match(body))


def undecoded(string: str) -> str:
    """With the backslash and letter in place of each control character that they spell."""
    return string.translate(_SPELLINGS)


def may_be_literal(string: str) -> str | None:
    """The escape in a decoded string that also reads as a path or as LaTeX, with its word.

    A writer who doubled one of the string's backslashes would have doubled that one too.
    """
    if "\\" in string or (body := undecoded(string)) == string:
        return None
    if found := _TWO_WAYS.search(body):
        return found[0]
    return found[1] if (found := _FILE.fullmatch(body)) else None


def decode(body: str) -> str:
    """A string body whose escapes are all valid. Raw quotes and line breaks are kept."""
    if '"' in body:
        body = _ESCAPE.sub(lambda found: r"\u0022" if found[1] == '"' else found[0], body)
        body = body.replace('"', r"\"")
    value: str = _DECODER.raw_decode(f'"{body}"')[0]
    return value


def decode_loosely(body: str, position: int, python: bool) -> str:
    """A string body with escapes that JSON lacks. `python` says that it was in single quotes."""
    if _PATH.search(body):
        if "\\\\" not in body and '\\"' not in body and "\\'" not in body:
            return _path(body, position)
        literal = True
    else:
        strange = {mark for mark in _ESCAPE.findall(body) if len(mark) == 1} - set("\"'\\/bfnrt")
        literal = (
            any(mark.isalnum() or mark == " " for mark in strange)
            or (bool(strange - {"_"}) and bool(_FORMULA.search(body)))
            or looks_unescaped(body)
        )

    def rewrite(found: re.Match[str]) -> str:
        mark = found[1]
        if mark == "'":
            return mark
        if mark in '"/' or (mark[0] == "u" and len(mark) > 1):
            return found[0]
        if len(mark) > 1:
            meant = json.dumps(chr(int(mark[1:], 16)))[1:-1] if python else None
        elif literal:
            meant = _among_literal_backslashes(found)
        else:
            meant = found[0] if mark in "\\bfnrt" else mark if _is_markdown(found) else None
        if meant is None:
            raise Fault(f"the backslash in {found[0]!r} can be read two ways", position)
        return meant

    return decode(_ESCAPE.sub(rewrite, body))


def _is_markdown(found: re.Match[str]) -> bool:
    """Whether the backslash only keeps a mark from being read as Markdown."""
    nearby = found.string[max(found.start() - 80, 0) : found.end() + 80]
    if found[1] in "[]()":
        return bool(_BRACKETED_WORDS.search(nearby))
    if found[1] == ".":
        return found.string[found.end() : found.end() + 1] in ("", " ")
    return found[1] in _MARKDOWN


def _path(body: str, position: int) -> str:
    if re.search(r"[.!?:,]\\n(?![a-z])|\\n(?:\\n|[A-Z][a-z]*+ |$| )", body):
        raise Fault(r"a string mixes a path with what may be \n", position)
    return body


def _among_literal_backslashes(found: re.Match[str]) -> str | None:
    """One escape, rewritten as JSON, in a string whose writer did not double backslashes."""
    mark, body = found[1], found.string
    after = body[found.end() : found.end() + 1]
    if mark == "\\":
        return found[0] if after.isalpha() and found.start() else None
    if mark in "\r\n" or (mark == "u" and after.isdigit()):
        return None
    if mark not in "nrt" or _COMMAND.match(body, found.start()):
        return "\\" + found[0]
    in_prose = " " in body[max(found.start() - 40, 0) : found.end() + 40]
    return found[0] if mark == "n" and in_prose and not after.islower() else None
