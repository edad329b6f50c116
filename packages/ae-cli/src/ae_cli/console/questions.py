"""What `init` asks on a terminal."""

import sys

from ae_cli.console.output import complain
from ae_kernel.evidence.records import Amount
from agent_economics.errors import UsageError
from agent_economics.inputs.values import dollars, reader
from agent_economics.options import Reader, declared_by, flag_of
from agent_economics.traces.init import OpenQuestions, Replies, init

_QUESTIONS = {
    "hourly_cost_usd": "What does an hour of a person's time cost, in US dollars?",
    "minutes_by_hand": "How many minutes does a typical task take a person, without the agent?",
    "review_minutes": "How many minutes does a person spend checking the agent's result?",
    "min_acceptable_rate": "What share of tasks must be acceptable, such as 80%?",
}
_WORST_COST = (
    "What could the worst single result cost in people's time, rework and losses, in US dollars? "
    "Press Enter if it is only the work of doing it again."
)


def ask(questions: OpenQuestions) -> Replies:
    """Ask what is open. An empty line or the end of input skips it."""
    given: dict[str, float] = {}
    sample, worst_cost_usd = False, None
    try:
        if questions.answers:
            _ask_answers(given)
        if questions.sample:
            sample = _ask_for_sample(questions.unlabelled)
        if sample or questions.worst_cost:
            worst_cost_usd = _ask_number(_WORST_COST, reader(dollars, Amount))
    except EOFError:
        complain("")
    except KeyboardInterrupt:
        complain("\nNothing was written.")
        _repeat_as_flags(given)
        raise
    is_whole = len(given) == len(_QUESTIONS)
    if not is_whole:
        _repeat_as_flags(given)
    complain("")
    return Replies(answers=given if is_whole else {}, sample=sample, worst_cost_usd=worst_cost_usd or 0.0)


def _ask_answers(given: dict[str, float]) -> None:
    complain("Four answers fill in the baseline and the limits. Press Enter to skip them.")
    for number, (name, question) in enumerate(_QUESTIONS.items(), 1):
        answer = _ask_number(f"{number}. {question}", declared_by(init)[name].option.value_of)
        if answer is None:
            return
        given[name] = answer


def _ask_number(question: str, read: Reader) -> float | None:
    while text := _reply(question):
        try:
            return float(read(text, "The answer"))
        except UsageError as error:
            complain(f"   {str(error).replace(':', '', 1)}")
    return None


def _ask_for_sample(unlabelled: int) -> bool:
    complain(f"{unlabelled:,} tasks have no label. A random sample of 20 to 100 often decides for all of them.")
    while True:
        word = _reply("Label only a sample? [y/N]").lower()
        if word in ("y", "yes", "", "n", "no"):
            return word.startswith("y")
        complain("   Type y or n.")


def _reply(prompt: str) -> str:
    print(prompt, end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line:
        raise EOFError
    return line.strip()


def _repeat_as_flags(given: dict[str, float]) -> None:
    if given:
        flags = [f"{flag_of(name)} {f'{given[name]:.15g}' if name in given else 'NUMBER'}" for name in _QUESTIONS]
        complain(f"To go on from your answers, run init again with {' '.join(flags)}")
