"""The names that other tools give to the input and to the key, in their squashed forms."""

from gigachad.core.template import squash


def _names(text: str) -> frozenset[str]:
    return frozenset(map(squash, text.split()))


CONVERSATIONS = _names("messages conversations conversation")
TEXTS = _names("text sentence utterance")
INPUTS = (
    _names("input inputs question prompt query instruction problem user_input")
    | TEXTS
    | CONVERSATIONS
)
KEY_NAMES = _names(
    "target targets target_scores ideal answer answers label labels ground_truth ground_truths"
    " reference references reference_answer reference_output gold gold_answer gold_label"
    " golden_answer correct_answer answer_key true_label ideal_answer"
)
REPLIES = _names("output completion response solution canonical_solution")
"""The key where nothing else is. Beside `input` they are a recorded answer, or notes."""
CLASSES = _names("category class intent sentiment")
"""The key of one of the `TEXTS`, where nothing else is."""
