import pytest

from routerd.home import Home
from routerd.ledger.database import opened
from routerd.ledger.ledger import Ledger
from routerd.ledger.settings import LedgerSettings
from tests.ledger.story import CATALOG


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "a home with % & ?")
    home.data.mkdir()
    return home


@pytest.fixture
def database(home):
    with opened(home) as database:
        yield database


@pytest.fixture
def open_ledger(home):
    ledgers = []

    def open_ledger(**settings):
        ledgers.append(Ledger(home, LedgerSettings(**settings), CATALOG))
        return ledgers[-1]

    yield open_ledger
    for ledger in ledgers:
        ledger.close()
