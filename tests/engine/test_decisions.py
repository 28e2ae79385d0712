import numpy as np
import pytest
from toys import Empty

from abm_fair import InputError
from abm_fair.engine import (
    Allocation,
    Decision,
    HiddenTruthError,
    Number,
    Numbers,
    OneOf,
    YesNo,
    oracle,
)


def lend(policy, action=None):
    world = Empty(policy=policy)
    fields = {"sees": {"score": Number(0, 6)}, "hides": {"repays": YesNo()}}
    return Decision(world, "lend", action=action or YesNo(), **fields)


def test_a_function_or_a_method_answers():
    class Lender:
        def lend(self, view):
            return view.score > 4

    assert lend(lambda view: view.score > 2)(3, False) is True
    assert lend(Lender())(repays=True, score=3) is False


def test_a_view_is_read_only_and_holds_no_hidden_truth():
    views = []
    lend(lambda view: views.append(view) is None)(3, True)
    assert tuple(views[0]) == (3,)
    with pytest.raises(AttributeError):
        views[0].score = 6
    with pytest.raises(HiddenTruthError, match=r"'repays'.*@oracle"):
        _ = views[0].repays


def test_an_oracle_asks_for_the_truth():
    assert lend(oracle(lambda view: view.repays))(0, True) is True


def test_a_policy_that_cannot_answer_is_refused():
    with pytest.raises(InputError, match="method 'lend'"):
        lend(object())


@pytest.mark.parametrize(
    ("action", "right", "wrong"),
    [
        (YesNo(), np.True_, [None, 0.7, "yes", [True], 2]),
        (Number(0, 1), 1, [None, float("nan"), 1.5, "1", np.zeros(2)]),
        (OneOf(["a", "b"]), "b", [None, "c"]),
        (Numbers(1, 0, 1), [0.5], [None, [0.5, 0.5], [2], ["x"]]),
        (Allocation(3, 2), [2, 1], [None, [3], [2, 2], [4, -1], [1.5, 1.5]]),
    ],
)
def test_answers_must_have_the_declared_shape(action, right, wrong):
    assert lend(lambda view: right, action)(0, True) == right
    for answer in wrong:
        with pytest.raises(InputError, match=r"answered 'lend' with .* It must give"):
            lend(lambda view, answer=answer: answer, action)(0, True)


def test_a_misspelt_field_is_named():
    with pytest.raises(InputError, match="Did you mean 'score'"):
        lend(lambda view: view.scor > 3)(0, True)


def test_hidden_truth_cannot_slip_in_among_what_is_seen():
    with pytest.raises(TypeError, match="sees 1 values, not 2"):
        lend(lambda view: view[1]).ask((3, True))
