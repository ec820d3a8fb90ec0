"""Choosing among the lab's routes, from an ordered table of regular expressions."""

import re
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

# People put the instruction before or after their data, so built-in rules read only the ends.
_WINDOW = 2000


class _Rule(NamedTuple):
    route: str | None
    """None for requests that no organ serves, and that a later rule would take by mistake."""
    reason: str
    patterns: tuple[str, ...]
    """All must match. Each gap is bounded, so that matching is linear."""


_WRITE = r"\b(?:write|implement|create|define|complete|generate|add|give|need|make|build|finish)\b"
_PROGRAM = (
    r"```|\bdef \w{1,80}\(|\b(?:python|javascript|typescript|java|golang|sql|regex|leetcode|stdin"
    r"|stdout|recursion|recursive|substring|subarray|linked list|binary (?:tree|search)"
    r"|dynamic programming|time complexity|stack trace|traceback|segfault|compiler error"
    r"|(?:array|list) of (?:\w{1,20} )?(?:integers|ints|numbers|strings)|my (?:code|script|program)"
    r"|given (?:an?|two) (?:\w{1,20} )?(?:arrays?|strings?|integers?|matrix)(?! of)"
    r"|(?:coding|programming) (?:problem|task|question))\b|\bc\+\+|\bO\((?:n|1|log)"
)
_CONTRAST = r"\b(?:but|yet|however|whereas|although|though|while|without|and also)\b"
_DEMAND = r"\b(?:must|needs?|ha(?:s|ve) to|should|requires?|ought to|wants?)\b"
_COMPARATIVE = (
    r"\b(?:(?:strong|weak|thick|thinn|bigg|larg|small|high|low|fast|slow|long|short|heavi|light"
    r"|wid|narrow|hott|cold|stiff|soft|hard|tight|deep|tall|fin|dens|bright)er|more|less|fewer"
    r"|(?:increas|rais|reduc|add|lower|thicken|boost)(?:e?s|ing))\b"
)
_NOT_PERSONAL = r"\A(?!\W{0,9}(?:i|you|hi|hello|hey|thanks|who|what|which|why|where|tell|write)\b)"
_PROGRAMMING_HINT = (
    r"\b(?:function(?! of)|algorithms?|code|coding|program|script|arrays?|integers?|strings?|bug"
    r"|for loop|returns? (?:a|an|the|none|true|false)|print the|compiles?|git|variable name"
    r"|sort(?:ed|ing)?|hash ?map|knapsack|two[- ]sum|palindrome|test cases?|api)\b|\w\(\w{0,20}\)"
)
_NO_ORGAN = "it is about programming, but asks for no function or test"
_CLAIMS = (
    r"\b(?:extract|list|find|pull|identify|what)\b[^.\n]{0,40}"
    r"\b(?:claims|facts|factual statements|(?:every|each) (?:factual )?claim)\b"
)
_OPENING = r"\A\W{0,9}(?:please |(?:can|could) you )?"
_RULES = (
    # An opening instruction outranks whatever the data after it happens to say.
    _Rule("claim_extractor", "it asks for claims", (rf"{_OPENING}{_CLAIMS}[^.:\n]{{0,30}}[.:\n]",)),
    _Rule(
        "json_repair",
        "it asks to repair JSON",
        (
            rf"{_OPENING}(?:fix|repair|correct|make (?:this|it) valid)"
            r"(?: (?:this|the|my|following|broken|invalid|malformed)){0,3} json\W{0,9}[{\[]",
        ),
    ),
    _Rule("code_skeleton", "it is a function to complete", (r"\bdef ", r"[\"']{3}\s{0,80}\Z")),
    _Rule(
        "router",
        "it asks which route fits",
        (
            r"\b(?:which|what) (?:route|organ) (?:should|handles|fits)\b|\broute this\b"
            r"|\b(?:classify|pick|choose)\b(?=[^.\n]{0,40}\b(?:request|prompt)\b)"
            r"[^.\n]{0,40}\broute\b",
        ),
    ),
    _Rule(
        "cache_matcher",
        "it has a query and cached candidates",
        (r"\b(?:candidates|cached?(?: \w{1,12})?)\"?\s?:", r"\b(?:query|question|request)\"?\s?:"),
    ),
    _Rule(
        "cache_matcher",
        "it asks for a match in a cache",
        (
            r"\bcached?\b",
            r"\b(?:match(?:es)?|hit)\b",
            r"\b[a-z]{1,5}[-_]?\d{1,6}[:\]]|\bquery\b",
            rf"(?s)\A(?!.*(?:{_PROGRAM}|\bfunction\b|{_CONTRAST}))",
        ),
    ),
    _Rule(
        "test_writer",
        "it asks for tests of code",
        (
            rf"\bpytest\b|\bunit[- ]?tests?\b|{_WRITE}(?: \w{{1,12}}){{0,3}} tests?\b"
            r"|\btest (?:this|the following) function\b",
            rf"{_PROGRAM}|\b(?:pytest|unit[- ]?tests?|function)\b|\w\(|`\w",
            # Tests that come second are a condition on the code that is asked for first.
            rf"\A(?!\W{{0,9}}{_WRITE} (?:a|an|the) (?:python )?(?:function|class|program)\b)",
        ),
    ),
    _Rule(
        "code_skeleton",
        "it asks for code",
        (
            rf"{_WRITE}(?: (?!that)[\w-]{{1,20}}){{0,3}} "
            r"(?:function|script|python|program(?! of)|code)\b"
            rf"|{_WRITE} `?\w{{1,80}}\(|\bdef \w{{1,80}}\(|\bin python\b"
            r"|\A\W{0,9}(?:please )?(?:code|program)(?: up)? (?:an?|the) (?:solution|algorithm)\b"
            r"|\A\W{0,9}(?:please )?implement\b[^.\n]{0,40}"
            r"(?:sort|search|algorithm|cache|parser|queue|stack)\b",
        ),
    ),
    _Rule("claim_extractor", "it asks for claims", (_CLAIMS,)),
    _Rule(
        "json_repair",
        "it asks to repair JSON",
        (
            r"\bjson\b",
            r"\b(?:fix|repair|clean up|correct|broken|invalid|malformed|valid|parse)\b",
            r"[{\[]",
        ),
    ),
    _Rule(
        "json_repair",
        "it asks to repair what looks like JSON",
        (
            rf"{_OPENING}(?:fix|repair|[^{{\[\n]{{0,40}}(?:not|n't)(?: \w{{1,9}})? parse)\b"
            r"[^{\[\n]{0,40}\n?[{\[]\W{0,20}\w{1,80}\W?[:,]",
        ),
    ),
    _Rule(
        "renderer",
        "it asks to put a record into words",
        (
            r"\b(?:render|verbali[sz]e|describe|sentences?|prose|plain english|in words)\b",
            r"\{|\b(?:record|data|row)\b[^=]{0,80}\w=\w",
        ),
    ),
    _Rule(
        "json_repair",
        "it looks like JSON",
        (r"\A\s{0,80}(?:```(?:json)?\s{0,80})?(?:\{|\[\s{0,80}(?:[\[{\"']|[\w.-]{1,40}\s?,))",),
    ),
    _Rule(
        "contradiction_extractor",
        "it asks only for the contradictions",
        (
            r"\b(?:extract|identify|state|name|find|formulate|what (?:is|are))\b[^.\n]{0,40}"
            r"\bcontradictions?\b",
            r"(?s)\A(?!.*(?<!not )\b(?:resolve|solve|separate|ariz)\b)",
        ),
    ),
    _Rule(
        "triz_operator",
        "it asks for TRIZ principles",
        (r"\b(?:triz|inventive|40|forty) (?:principles?|operators?)\b", r"(?s)\A(?!.*\bariz\b)"),
    ),
    _Rule("ariz", "it names the method", (r"\b(?:ariz|triz|ideal final result)\b",)),
    _Rule(
        "code_skeleton",
        "it states a programming problem",
        (_PROGRAM, r"\b(?:given|returns?|implement|solve|compute|print)\b"),
    ),
    _Rule(
        "code_skeleton",
        "it states a programming problem",
        (
            r"\b(?:problem: (?:find|reverse|count|merge|check|sort)|solve the)\b[^.\n]{0,60}"
            r"\b(?:linked list|binary tree|substring|palindrome|fizz ?buzz|knapsack|n-queens"
            r"|two[- ]sum)",
        ),
    ),
    _Rule("code_skeleton", "it shows input and output", (r"(?m)^input\b", r"(?m)^output\b")),
    _Rule(None, _NO_ORGAN, (_PROGRAM,)),
    _Rule(None, _NO_ORGAN, (r"\b(?:problems?|merge conflicts?)\b", _PROGRAMMING_HINT)),
    _Rule(
        "identity",
        "it asks who is answering",
        (
            r"\b(?:who|what) are you\b(?! \w{1,20}ing)|\byour (?:name|maker|creator|purpose)\b"
            r"|\bwho (?:made|built|created|trained|developed) you\b|\bintroduce yourself\b"
            r"|\b(?:what|which) (?:\w{1,12} ){0,2}(?:model|llm|ai) are you\b"
            r"|\bare you (?:an? )?(?:real )?(?:human|person|robot|bot|ai|llm|language model"
            r"|chat ?gpt|gpt|claude|gemini|llama|qwen|smollm)\b",
        ),
    ),
    _Rule(
        "ariz",
        "it names a contradiction",
        (
            r"\b(?:technical|physical|engineering|the|this) (?:contradiction|trade-?off)\b"
            r"|\b(?:solve|resolve) (?:this|the) (?:engineering|design) problem\b",
        ),
    ),
    _Rule(
        "ariz",
        "it asks to resolve a conflict",
        (
            rf"(?s)[.!?;] (?:please )?resolve(?: (?:it|this))?\W{{0,9}}\Z|\binventive\b"
            rf"|\A(?=.*\bresolve\b).*{_CONTRAST}",
        ),
    ),
    _Rule("ariz", "it sets a need against its cost", (_NOT_PERSONAL, _DEMAND, _CONTRAST)),
    _Rule("ariz", "it sets a gain against its cost", (_NOT_PERSONAL, _COMPARATIVE, _CONTRAST)),
    _Rule("ariz", "it sets a need against its cost", (r"\bi need\b", _COMPARATIVE, _CONTRAST)),
    _Rule(
        "ariz",
        "it asks for a gain without its cost",
        (
            r"\bhow (?:can|do|to)\b[^.?\n]{0,40}\bboth\b|\b(?:keep|cut|reduce|increase|raise)"
            r"\b[^.?\n]{1,80}\bwithout (?:\w{2,20}ing|more|extra)\b",
        ),
    ),
    _Rule(
        "ariz",
        "it makes opposite demands",
        (
            _NOT_PERSONAL,
            rf"{_DEMAND}[^.\n]{{1,100}} and (?:{_DEMAND}|[^.\n]{{1,60}} (?:to|for|when|so|at) )",
        ),
    ),
)


def choose(text: str, columns: Collection[str]) -> tuple[str | None, str] | None:
    """The route and the reason, from the first rule that matches."""
    if len(text) > 2 * _WINDOW:
        text = f"{text[:_WINDOW]}\n{text[-_WINDOW:]}"
    rules = (rule for rule in _RULES if all(_compile(one).search(text) for one in rule.patterns))
    rule = next(rules, None)
    asks_for_tests = rule is not None and rule.route == "test_writer"
    if "tests" in columns or ("entry_point" in columns and not asks_for_tests):
        return "code_skeleton", "it has an entry point or tests"
    return rule and (rule.route, rule.reason)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)
