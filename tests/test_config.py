import tomllib

import pytest

from routerd import config
from routerd.errors import UserError
from routerd.home import Home


def load(content):
    home = Home()
    home.prepare()
    home.config.write_bytes(content if isinstance(content, bytes) else content.encode())
    return config.load(home)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[routing]\ndail = 1", ["routing.dail", "Did you mean `dial`?"]),
        ("[Routing]", ["Routing is not a setting", "`routing`"]),
        ('[routing]\ndial = "cheap"', ["routing.dial", "economy"]),
        ("[dashboard]\nport = 70000", ["dashboard.port", "65535", "0 picks a free one"]),
        ('[routing]\nladder = ["gpt/low"]', ["routing.ladder", "gpt", "haiku"]),
        ("[models.x]\nwindwo = 1", ["models.NAME.windwo", "`window`"]),
        ('[models.x]\nprovider = "nowhere"', ["[providers.nowhere]"]),
        ("[routing", ["not valid TOML", "routerctl config"]),
        ("[routing]".encode("utf-16"), ["UTF-8"]),
        ("a = " + "[" * 5000, ["not valid TOML"]),
    ],
)
def test_an_error_names_the_file_the_key_and_the_remedy(text, words):
    with pytest.raises(UserError) as error:
        load(text)
    assert [word for word in [str(Home().config), *words] if word not in str(error.value)] == []


def test_a_file_as_windows_saves_it():
    assert load('\ufeff\r\n[routing]\r\ndial = "quality"\r\n').routing.dial == "quality"


def test_what_show_prints_is_the_same_configuration(machine):
    machine.configure('[routing]\ndial = "economy"\n[[routing.matrix]]\nroute = "opus"\n[models.opus]\nwindow = 5000')
    shown = machine.run("routerctl", "config", "show").stdout
    assert tomllib.loads(shown)["routing"]["dial"] == "economy"
    assert config.parse(shown, machine.home.config) == config.load(machine.home)
    assert machine.run("routerctl", "config", "path").stdout.strip() == str(machine.home.config)


def test_edit_opens_the_editor_and_checks_the_result(machine):
    machine.home.config.unlink()
    done = machine.run("routerctl", "config", "edit", env={"EDITOR": "sed -i s/^#.dial/dail/"}, check=False)
    assert done.returncode == 1
    assert "Did you mean `dial`?" in done.stderr
