"""Every finding whose fix may name an option has a test that applies the option."""

import ast
import re
from pathlib import Path

import fitwright

TESTS = Path(__file__).parents[1]
WRITERS = {"advise", "auto_init", "option", "setting", "kind_option", "missing_options"}
FIRST_STEPS = (
    "initial-loss not-learning diverged symmetric-init vanishing-gradients "
    "exploding-gradients dead-units saturated-units"
)
APPLIED_BY = {
    "test_the_options_in_a_fix_end_the_finding": (
        "target-leak group-leak imbalance guessed-task identifier extreme-target similar-labels "
        "duplicate-rows time-order"
    ),
    "test_each_advised_key_is_accepted_and_takes_effect": "cannot-overfit baseline-wins",
    "test_a_moved_range_keeps_the_rest_of_the_space": "search-edge",
    "test_both_splits_advised_for_a_selection_gap_are_accepted": "selection-gap",
    "test_a_planted_fault_is_named_and_its_fix_removes_it": FIRST_STEPS,
    "test_memorising_is_named_and_the_fix_removes_it": "overfitting",
    "test_too_little_fit_is_named_and_the_fix_removes_it": "underfitting",
    "test_a_trend_is_named_as_extrapolation_and_the_advice_follows_it": "extrapolation",
    "test_the_advice_on_a_guessed_kind_ends_the_guess": "guessed-kind",
    "test_a_left_out_column_that_predicts_is_a_warning_whose_advice_works": "unused-column",
    "test_an_index_with_repeats_is_no_input_unless_the_advice_is_followed": "unnamed-index",
    "test_the_sheet_that_has_the_target_is_read_and_named": "guessed-sheet",
    "test_a_guessed_encoding_is_noted_until_one_is_named": "guessed-encoding",
    "test_mixed_units_are_a_warning_whose_advice_works": "mixed-units",
}


def texts_in(node):
    return [it.value for it in ast.walk(node) if isinstance(getattr(it, "value", None), str)]


def may_name_an_option(expression, meanings, followed):
    """A name is followed to all that it stands for in its module. A `fix` may be anything."""
    if isinstance(expression, ast.arg):
        return expression.arg in ("fix", "remedy")
    names = {it.id for it in ast.walk(expression) if isinstance(it, ast.Name)} - followed
    if names & WRITERS or any(re.search("--[a-z]", text) for text in texts_in(expression)):
        return True
    followed |= names
    return any(
        may_name_an_option(it, meanings, followed)
        for name in names
        for it in meanings.get(name, [])
    )


def meanings_in(tree):
    meanings = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.NamedExpr):
            for name in ast.walk(node):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    meanings.setdefault(name.id, []).append(node.value)
        elif isinstance(node, ast.arg):
            meanings.setdefault(node.arg, []).append(node)
    return meanings


def codes_with_options(source):
    tree, codes = ast.parse(source), set()
    shared = meanings_in(ast.Module([it for it in tree.body if isinstance(it, ast.Assign)], []))
    functions = [it for it in ast.walk(tree) if isinstance(it, ast.FunctionDef)]
    shared |= {it.name: [it] for it in functions}
    for function in functions:
        meanings = shared | meanings_in(function)
        for call in ast.walk(function):
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "Finding":
                fixes = call.args[3:4] + [it.value for it in call.keywords if it.arg == "fix"]
                if any(may_name_an_option(fix, meanings, set()) for fix in fixes):
                    codes |= set(texts_in(call.args[0]) or [ast.unparse(call.args[0])])
    return codes


def test_an_option_is_seen_through_names_and_functions():
    source = """
def _way_out():
    return "Give --seed 1."
def check():
    fix = f"Look. {_way_out()}"
    return [Finding("new", "note", "", fix), Finding("plain", "note", "", "Add rows.")]
"""
    assert codes_with_options(source) == {"new"}


def test_every_finding_that_names_an_option_has_a_test_that_applies_it():
    sources = [it.read_text("utf-8") for it in Path(fitwright.__file__).parent.rglob("*.py")]
    found = set().union(*(codes_with_options(it) for it in sources if "Finding(" in it))
    assert found == set(" ".join(APPLIED_BY.values()).split())
    tests = "".join(path.read_text("utf-8") for path in TESTS.rglob("test_*.py"))
    assert [name for name in APPLIED_BY if f"def {name}(" not in tests] == []
