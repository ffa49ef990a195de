import pytest

from routerd.code.settings import CodeSettings, Weights, read_project
from routerd.errors import UserError


def test_a_repositorys_lists_add_to_the_users_and_its_weights_replace_them(tree):
    tree.write({".routerd.toml": '\ufeffhard_terms = ["b"]\r\ntest_command = "make"\r\n[weights]\r\nchurn = 1\r\n'})
    project = read_project(tree.root)
    merged = project.over(CodeSettings(hard_terms=("a",), weights=Weights(note=0.1)))
    assert (merged.hard_terms, merged.weights, project.test_command) == (("a", "b"), Weights(note=0.1, churn=1), "make")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[providers.x]\nbase_url = "http://127.0.0.1"', "providers"),
        ("store_prompts = true", "store_prompts"),
        ("max_files = 9999999", "max_files"),
        ("[weights]\nchrun = 1", "chrun"),
        ("[weights]\nchurn = 2", "weights"),
        ('hard_terms = "a"', "hard_terms"),
        ("hard_terms = [", "Invalid"),
        pytest.param("hard_terms = [" + '"a",' * 201 + "]", "200", id="many"),
        pytest.param("a = " + "[" * 5000, "recursion", id="deep"),
        pytest.param("#" * 70_000, "larger than", id="large"),
        (b"\xff\xfe", "decode"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tree, text, cause):
    with pytest.raises(UserError, match=rf"\.routerd\.toml is ignored: .*{cause}.*Mend it"):
        read_project(tree.write({".routerd.toml": text}).root)
