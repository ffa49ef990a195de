import pytest

from routerd.routing.assessor import Assessor
from routerd.routing.offer import accepted
from routerd.routing.reading import read

LEXICON = Assessor.load().weights.lexicon
OPTIONS = "Two ways:\n1. Raise the timeout\n2. Rewrite the queue\nWhich do you prefer?"


@pytest.mark.parametrize(
    ("prompt", "reply", "offer"),
    [
        ("yes", "The race is gone. Want me to commit?", "want me to commit?"),
        ("sí, hazlo", "I would shard it. Shall I go ahead?", "i would shard it. shall i go ahead?"),
        ("yes but don't push", "Done. Want me to commit?", "want me to commit?"),
        ("2", OPTIONS, "rewrite the queue"),
        ("go with option 1", OPTIONS, "raise the timeout"),
        ("ok", "The race is gone.", ""),
        ("no, don't do it", "Shall I rewrite the queue?", ""),
        ("ok, run the tests", "Shall I rewrite the queue?", ""),
        ("fix the footer", "Shall I rewrite the queue?", ""),
        ("yes", "", ""),
    ],
)
def test_what_a_prompt_accepts(prompt, reply, offer):
    assert accepted(read(prompt, LEXICON), reply, LEXICON) == offer
