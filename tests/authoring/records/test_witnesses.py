from datetime import datetime, timedelta
from random import Random

import pytest

from workbench.authoring.records.proposal.inferring import Hints, infer
from workbench.authoring.records.proposal.witnesses import witnesses


def moments(spelling):
    return lambda draw: format(datetime(1890, 1, 1) + timedelta(draw.random() * 5e4), spelling)


COLUMNS = {
    "integers": (lambda draw: str(draw.randrange(10**5)), ["0123", "-7", "1.5", "n/a", "", "1e3"]),
    "ids": (
        lambda draw: str(draw.randrange(10**18, 9 * 10**18)),
        ["9223372036854775808", "9223372036854775807", "0.5"],
    ),
    "prices": (
        lambda draw: f"{draw.random() * 900:.2f}",
        ["012.50", "1,50", "12345678901234567.8"],
    ),
    "doubles": (lambda draw: repr(1 + draw.random()), ["1.2345678901234561", "1.5000000000000001"]),
    "groups": (
        lambda draw: f"{draw.randrange(1, 999)}.{draw.randrange(99):02}1",
        ["18.500", "950"],
    ),
    "days": (moments("%Y-%m-%d"), ["1900-02-29", "2000-02-29", "1999-04-31", "1999-13-01"]),
    "times": (
        moments("%d.%m.%Y %H:%M"),
        ["29.02.1999 10:10", "10.10.1999 24:10", "00.10.1999 10:10"],
    ),
    "named": (moments("%d %b %Y"), ["31 Apr 1999", "29 Feb 1996", "29 Feb 1997"]),
    "zoned": (
        moments("%Y-%m-%dT%H:%M:%S.%f000+01:00"),
        ["1999-10-10T10:10:10.123456010+01:00", "1999-10-10T10:10:61.123456000+01:00"],
    ),
    "twins": (
        lambda draw: "{0:02}/{0:02}/{1}".format(draw.randint(1, 12), draw.randint(1900, 2000)),
        ["05/06/1950", "13/06/1950"],
    ),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_few_texts_of_a_column_give_the_type_of_them_all_whatever_one_cell_holds(kind):
    draw, (make, odd_ones) = Random(kind), COLUMNS[kind]
    usual = [make(draw) for _ in range(3000)]

    for odd in ([], *([text] for text in odd_ones), odd_ones):
        place = draw.randrange(len(usual))
        values = [*usual[:place], *odd, *usual[place:]]
        few, hints = witnesses(values), Hints(point_is_usual=True)

        found, wanted = infer(few, hints), infer(values, hints)

        assert (found.settings, bool(found.doubt)) == (wanted.settings, bool(wanted.doubt)), odd
        assert len(few) < len(values) / 2 or odd
