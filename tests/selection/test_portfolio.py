from short_runs import ROWS

from fitwright.modalities.opening import Opened
from fitwright.recipe.keys import build
from fitwright.selection.search.plan import Plan
from fitwright.workflow.setup import Custom, set_up


def proposed(values, error, helpful=None):
    """What the default search proposes when `error` scores each trial. Nothing is trained."""
    recipe = build({"data.target": "y", "search.trials": 40} | values)
    plan = Plan.of(set_up(Opened(ROWS), recipe, Custom(), seal=False)[0], recipe)
    rounds, recipes = plan.rounds(helpful or {}, timed=False), []
    (proposal,) = next(rounds)
    while True:
        recipes.append(plan.candidate(proposal.params))
        try:
            (proposal,) = rounds.send([error(recipes[-1])])
        except StopIteration:
            return plan, recipes


def test_it_starts_from_the_default_and_what_step_6_found():
    plan, recipes = proposed({}, lambda recipe: 1, {"regularize.swap": 0.1})
    assert recipes[0].model_dump() == plan.default.model_dump()
    assert recipes[1].regularize.swap == 0.1


def test_a_move_that_helps_is_kept_and_one_that_hurts_is_not():
    def error(recipe):
        return (recipe.model.activation != "gelu") + 2 * (recipe.model.norm != "none")

    _, recipes = proposed({}, error)
    first = next(k for k, it in enumerate(recipes) if it.model.activation == "gelu")
    later = [it.model for it in recipes[first : first + 10]]
    assert {it.activation for it in later} == {"gelu"}
    assert [it.norm for it in later].count("layer") == 1


def test_pinned_keys_hold_in_every_trial():
    pinned = {"model.bins": 100, "train.epochs": 7, "regularize.dropout": 0.3}
    _, recipes = proposed(pinned, lambda recipe: -recipe.train.draw)
    assert len(recipes) == 40
    for it in recipes:
        assert (it.model.embedding, it.model.bins) == ("bins", 100)
        assert (it.train.epochs, it.regularize.dropout) == (7, 0.3)
