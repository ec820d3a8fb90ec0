"""What to tell the wound about a failed answer.

A small model copies what it is shown, so a diagnosis never quotes the rejected text.
"""

from gigachad.core.verdict import Verdict

_FINISH = "Keep the answer short, and finish it."
_RUN_TO_THE_END = "Write code that runs to its end and returns its result."
_CHECK_RESULTS = "Assert the exact results of several calls to the function."
DIAGNOSES = {
    "ok": "Give the same answer.",
    # Any route
    "empty": "Write an answer.",
    "truncated": _FINISH,
    "too_large": _FINISH,
    "too_deep": "Use less nesting.",
    "bad_task": "Answer from what the input gives.",
    "placeholder": "Write real content in every part.",
    "loop": "Say each thing once.",
    "echo": "Do not repeat the request; answer it in your own words.",
    "copied_example": "Write about this request only, and not about an earlier one.",
    "off_topic": "Name the things in this request.",
    "generic": "Say what the parts in this request do.",
    "keyword_stuffing": "Write whole sentences.",
    "word_salad": "Write whole sentences.",
    # JSON
    "invalid_json": "Reply with valid JSON and nothing else.",
    "missing_field": "Include every required field.",
    "wrong_type": "Give each value the required type.",
    "schema": "Follow the required format exactly.",
    "too_short": "Write a whole sentence for each part.",
    "empty_list": "Put at least one item in each list.",
    "repeated_field": "Say something different in each field.",
    "one_sided": "Say which part must be both one way and the opposite.",
    "bad_operator": "Use TRIZ principles numbered 1 to 40.",
    # Faithfulness to the input
    "value_lost": "Include every value of the input, exactly as written.",
    "value_changed": "Keep every value exactly as the input has it.",
    "value_invented": "Add no value or number that the input does not have.",
    "unfilled_slot": "Write the real values from the input.",
    "unsupported_claim": "Copy each claim from the text, word for word.",
    "number_changed": "Keep each number with the thing that it counts.",
    "negation_changed": "Keep each negation exactly as the text has it.",
    "unknown_choice": "Reply with one of the listed choices and nothing else.",
    "wrong_choice": "Choose the one that fits the request best.",
    "wrong_value": "Take each value from the input.",
    "missing_phrase": "Answer the question directly.",
    # Persona
    "leak": "Speak only as the assistant that you were told you are.",
    "persona_broken": "Use the name and maker that you were given.",
    # Code
    "no_code": "Reply with Python code.",
    "syntax_error": "Write valid Python.",
    "no_entry_point": "Define the function under the name that was asked for.",
    "stub": "Write the function's whole body.",
    "tests_failed": "Make the code and its expected results agree with the request.",
    "runtime_error": "Define or import every name that the code uses.",
    "timeout": "Make sure that every loop ends.",
    "memory_limit": "Use less memory.",
    "output_limit": "Print less.",
    "thread_limit": "Start no threads or processes.",
    "exited_early": _RUN_TO_THE_END,
    "crashed": _RUN_TO_THE_END,
    "no_function": "Test the function that the request gives.",
    "no_import": "Import the function before the tests.",
    "no_tests": "Write a function whose name starts with test_.",
    "no_assert": _CHECK_RESULTS,
    "not_tested": _CHECK_RESULTS,
    "weak_tests": _CHECK_RESULTS,
    # A project's own verifier
    "rejected": "Read the request again, and follow its instructions exactly.",
    "verifier_raised": "Follow the required format exactly.",
}


def diagnose(verdict: Verdict) -> str:
    """One short instruction. A code of a project's own has only its reason to go by."""
    return DIAGNOSES.get(verdict.code, verdict.reason)
