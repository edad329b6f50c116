"""What `init` asks on a terminal."""

import sys
from argparse import ArgumentTypeError
from collections.abc import Callable

from ae_cli.arguments import values
from ae_cli.console.output import complain
from agent_economics.commands.init import OpenQuestions, Replies
from agent_economics.errors import UsageError
from agent_economics.inputs.values import flag_of, stated
from agent_economics.workspace.answers import Answers

_QUESTIONS: dict[str, tuple[str, Callable[[str], float]]] = {
    "hourly_cost_usd": ("What does an hour of a person's time cost, in US dollars?", values.dollars),
    "minutes_by_hand": ("How many minutes does a typical task take a person, without the agent?", values.minutes),
    "review_minutes": ("How many minutes does a person spend checking the agent's result?", values.minutes),
    "min_acceptable_rate": ("What share of tasks must be acceptable, such as 80%?", values.required_share),
}


def ask(questions: OpenQuestions) -> Replies:
    """Ask what is open. An empty line or the end of input skips it."""
    given: dict[str, float] = {}
    sample = False
    try:
        if questions.answers:
            _ask_answers(given)
        if questions.sample:
            sample = _ask_for_sample(questions.unlabelled)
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
    return Replies(answers=Answers(**given) if is_whole else None, sample=sample)


def _ask_answers(given: dict[str, float]) -> None:
    complain("Four answers fill in the baseline and the limits. Press Enter to skip them.")
    for number, name in enumerate(_QUESTIONS, 1):
        answer = _ask_number(number, name)
        if answer is None:
            return
        given[name] = answer


def _ask_number(number: int, name: str) -> float | None:
    question, read = _QUESTIONS[name]
    while text := _reply(f"{number}. {question}"):
        try:
            return float(stated(**{name: read(text)})[name])
        except (ArgumentTypeError, UsageError) as error:
            complain(f"   {str(error).replace(f'{flag_of(name)}:', 'The answer')}")
    return None


def _ask_for_sample(unlabelled: int) -> bool:
    complain(f"{unlabelled:,} tasks have no label. A random sample of 100 to 200 often decides for all of them.")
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
