from routerd.routing.assessor import HEADS, Assessor
from scripts.training.examples import folds, written
from scripts.training.lexicon import LEXICON

EXAMPLES = written()


def test_every_label_is_one_that_the_assessor_can_give():
    labels = [example.label for example in EXAMPLES if example.label]
    assert labels
    assert [label for label in labels if any(value not in HEADS[name] for name, value in label.items())] == []


def test_each_group_is_held_out_once():
    held_out = [group for fold in folds(EXAMPLES, 10) for group in fold]
    assert sorted(held_out) == sorted({example.group for example in EXAMPLES})


def test_the_weights_were_trained_with_the_present_concepts():
    assert Assessor.load().weights.lexicon == LEXICON
