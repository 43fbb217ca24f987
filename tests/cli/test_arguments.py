import pytest

from fitwright.cli.arguments import COMMANDS, OPTIONS, parser, with_values_attached

TEXT_OPTIONS = [
    name
    for name, settings in OPTIONS.items()
    if name.startswith("--") and "metavar" in settings and settings.get("type") not in (int, float)
]


def parsed(option, *words):
    command, options = next(
        (name, own.split()) for name, (_, own) in COMMANDS.items() if option in own.split()
    )
    places = ["x" for it in options if not it.startswith("--")]
    arguments = parser().parse_args(with_values_attached([command, *places, *words]))
    value = getattr(arguments, option.removeprefix("--").replace("-", "_"))
    return [str(it) for it in value] if isinstance(value, list) else [str(value)]


@pytest.mark.parametrize("option", TEXT_OPTIONS)
def test_a_value_may_start_with_a_dash(option):
    for value in ("-dash", "-9999", "-1e9", "-inf", "-9,5", "-", "--", "---", "-a b", "-a=b"):
        assert parsed(option, f"{option}={value}") == parsed(option, option, value) == [value]
    for value in ("--json", "-h"):
        assert parsed(option, f"{option}={value}") == [value]


def test_a_forgotten_value_does_not_swallow_the_next_option(cli):
    ended = cli("inspect", "data.csv", "--drop", "--json")
    assert ended.status == 2 and "--drop: expected one argument" in ended.err
