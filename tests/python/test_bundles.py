"""`loads` selects the parts of a bundle."""

from datetime import UTC, date, datetime

import pytest
import topsketch
from topsketch import TopK, loads

PLAYS = """day,country,app,track,n
2026-03-01,DE,ios,a,1
2026-03-01,DE,web,a,2
2026-03-02,DE,ios,a,4
2026-03-02,FR,ios,a,8
2026-03-03,US,x\ty,a,16
"""


@pytest.fixture
def bundle(tmp_path):
    (tmp_path / "plays.csv").write_text(PLAYS)
    options = {"field": "track", "weight": "n", "time": "day", "per": "day"}
    topsketch.top(tmp_path / "plays.csv", by=["country", "app"], save=tmp_path / "all", **options)
    return (tmp_path / "all").read_bytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("parts", "total"),
    [
        ({"group": "DE\tios"}, 5),
        ({"group": ("US", "x\ty")}, 16),
        ({"group": (None, "ios")}, 13),
        ({"group": [("DE", None), "DE\tios", b"FR\tios"]}, 15),
        ({"since": date(2026, 3, 2)}, 28),
        ({"group": ("DE", None), "until": datetime(2026, 3, 2, tzinfo=UTC)}, 3),
        ({"since": "2026-03-02 01:00", "until": "2026-03-03 01:00", "tz": "Europe/Berlin"}, 12),
    ],
)
def test_selection(bundle, parts, total):
    assert loads(bundle, str, **parts)["a"] == total


def test_a_range_that_is_not_met_exactly_is_a_warning(bundle):
    with pytest.warns(match="the answer is from 2026-03-03T00:00:00Z"):
        assert loads(bundle, since="2026-03-03 12:00").total == 16
    with pytest.warns(match="no slice is selected"):
        assert loads(bundle, since="2027-01-01").total == 0


def test_refusals(bundle):
    for parts, cause in [
        ({"group": ["DE\tios", ("XX", None)]}, "no group .XX"),
        ({"group": ("DE",)}, "no group .DE"),
        ({"group": []}, "list of groups is empty"),
        ({"since": "soon"}, 'since "soon"'),
        ({"tz": "Mars"}, 'tz "Mars"'),
    ]:
        with pytest.raises(ValueError, match=cause):
            loads(bundle, **parts)
    with pytest.raises(ValueError, match="no times; every or per"):
        loads(TopK().to_bytes(), since="1h")
    with pytest.raises(TypeError, match="not int"):
        loads(bundle, group=7)
