"""Sentences of stock courtesies, which claim nothing. One word more makes a claim."""

import re

_COURTESY = r"""
    (?:hi|hello|hey|greetings|good\ (?:morning|afternoon|evening|day))(?:\ there|\ again)?
  | (?:thanks|thank\ you)(?:\ (?:very|so)\ much)?
    (?:\ for\ (?:asking|reaching\ out|contacting\ us|(?:the|your)\ (?:question|message|patience)))?
  | (?:(?:that's|that\ is|what)\ a\ )?(?:good|great)\ question
  | (?:(?:i'm|i\ am|i'd\ be|i\ would\ be)\ )?(?:happy|glad)\ to\ help(?:\ you)?(?:\ with\ that)?
  | (?:i\ )?hope\ (?:this|that|it)\ helps
  | (?:please\ )?(?:let\ me\ know|feel\ free\ to\ ask)\ if\ you\ (?:have|need)
    \ (?:anything\ else|(?:any\ )?(?:other\ |more\ |further\ )?(?:questions|help|assistance))
  | is\ there\ anything\ else(?:\ i\ can\ help(?:\ you)?\ with)?
  | have\ a\ (?:good|great|nice|lovely)\ day
  | you're\ welcome | (?:best|kind)\ regards | goodbye
"""
_ASSENT = r"sure | certainly | of\ course | absolutely"
_PLAIN = re.compile(rf"(?x)(?:(?:{_COURTESY})\ (?:and\ )?)+")
_WITH_ASSENT = re.compile(rf"(?x)(?:(?:{_COURTESY}|{_ASSENT})\ (?:and\ )?)+")
# To such a question "Of course" means yes. "Can you tell me...?" only asks for help.
_YES_OR_NO = re.compile(
    r"(?im)(?:^|[.!?,:;] )\W{0,3}"
    r"(?!(?:can|could|would|will) you (?:please )?(?:tell|explain|say)\b)"
    r"(?:am|is|are|was|were|do|does|did|has|have|can|could|will|would|should|may|must)(?:n['’]t)? "
)
_OPEN_QUESTION = re.compile(r"(?i)\b(?:what|when|where|which|who|whose|why|how)\b")


def is_courtesy(sentence: str, question: str) -> bool:
    said = "".join(f"{word} " for word in re.findall(r"[\w']+", sentence.lower().replace("’", "'")))
    asks_whether = _YES_OR_NO.search(question) or (
        "?" in question and not _OPEN_QUESTION.search(question)
    )
    return bool((_PLAIN if asks_whether else _WITH_ASSENT).fullmatch(said))
