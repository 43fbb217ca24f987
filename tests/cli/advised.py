"""Taking the options out of a message, as one who pastes them would."""

import re
import shlex

_VALUE = r"""(?:'[^']*'|"'"|[^\s'])+?"""
_OPTION = rf"--[a-z-]+[ =](?!(?:a|an|and|or|for|too|needs)\b){_VALUE}(?=[.,]?(?:\s|$))"


def choices_in(text):
    """Each run of options with values, as a shell would split it."""
    return [shlex.split(run) for run in re.findall(rf"{_OPTION}(?: {_OPTION})*", text)]


def without(words, name):
    """The command less each use of an option, and its value."""
    places = {at + k for at, word in enumerate(words) if word == name for k in (0, 1)}
    assert places, f"{name} is not in force"
    return [word for at, word in enumerate(words) if at not in places]
