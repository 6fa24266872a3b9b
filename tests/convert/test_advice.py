"""The advice in an error works when it is followed, and loses no good row."""

import re
import shlex

import pytest

from recbole_poi import UserError

FLAG = re.compile(r"--[a-z_]+(?:=(?:'[^']*'|[^\s`]*[^\s`.,]|(?=`)))?")
VIENNA = "7\t2021-03-02T09:15:00Z\t48.21\t16.37\t501\n8\t2021-03-03T18:40:00Z\t48.2\t16.36\t502\n"
# Each input, and how many check-ins it must give.
FAULTS = {
    "no header": ("7,501\n8,502\n9,501\n", 3),
    "no header, five columns": (VIENNA, 2),
    "a space between cells": ("7 501\n8 502\n", 2),
    "month first, and an empty row": (
        "Restaurant,Reviewer,Time\nInn,r1,3/4/2021 12:30\nPub,r1,3/15/2021 19:05\nPub,,\n",
        2,
    ),
    "day first": ("user,place,time\na,b,03.04.2021\na,c,25.04.2021\n", 2),
    "a year of two digits": ("user,place,time\na,b,3/14/21\na,c,3/15/21\n", 2),
    "an hour of twelve": ("user,place,time\na,b,3/14/2021 7:30 PM\na,c,3/15/2021 11:05 AM\n", 2),
    "a month's name": ('user,place,time\na,b,"March 14, 2021"\na,c,"April 2, 2021"\n', 2),
    "digits and a placeholder": ("user,place,date\na,b,20200403\na,c,20201225\na,d,0\n", 2),
    "serials and a placeholder": ("user,place,date\na,b,43924\na,c,44000.5\na,d,0\n", 2),
    "an offset after the hour": ("user,place,date,time\na,b,2020-04-03,03:00-05:00\n", 1),
    "stray quotes": ('user,place,review\na,b,"Best in town\nc,d,fine\ne,f,the 12"\ng,h,ok\n', 4),
    "an open quote": ('user,place,review\na,b,"Best in town\nc,d,fine\n', 2),
    "another encoding": ("user,place\nZoë,b\n".encode("cp1252"), 1),
    "words for a rating": ("user,place,rating\na,b,good\na,c,4\n", 2),
    "two columns of places": ("user,venue_id,poi_id\na,b,c\n", 1),
    "a short row": ("user,place,rating\na,b,4\nc\n", 1),
}


def follow(table, content, options):
    """Take the first flags that each error offers, and return the result with all the flags."""
    for _ in range(4):
        try:
            return table(content, **options), options
        except UserError as error:
            flags = [shlex.split(flag)[0][2:].partition("=") for flag in FLAG.findall(str(error))]
            assert flags, error
            taken = flags[:2] if flags[0][0] == "header" else flags[:1]
            advised = {name: value if equals else True for name, equals, value in taken}
            assert not advised.items() <= options.items(), f"It goes in a circle: {error}"
            options = options | advised
    pytest.fail(f"The advice does not end: {options}")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("start", [{}, {"skip_bad_lines": True}], ids=["plain", "skipping"])
def test_following_the_advice_reads_the_rows(table, fault, start):
    content, n_rows = FAULTS[fault]
    result, options = follow(table, content, start)
    assert options
    read, *_ = result.summary.steps
    if start and fault in ("an open quote", "words for a rating"):  # The user asked to skip these.
        assert (read.kept, result.summary.checkins) == (n_rows, n_rows - 1)
    else:
        assert result.summary.checkins == n_rows
    assert read.kept - sum(step.dropped for step in result.summary.steps) == result.summary.checkins


def test_a_wrong_pattern_does_not_skip_half_of_the_rows(table):
    rows = "user,place,time\n" + "".join(f"a,b,3/{day}/2021\n" for day in range(1, 25))
    with pytest.raises(UserError, match="--time_format=%m/%d/%Y"):
        table(rows, time_format="%d/%m/%Y", skip_bad_lines=True)


def test_a_row_is_never_taken_for_the_header(table):
    with pytest.raises(UserError, match="--header=False"):
        table(VIENNA, columns="user_id=8,item_id=502")


def test_the_flag_in_the_summary_keeps_the_columns(table):
    rows = 'user,place,Wind Speed,"rank",a=b\nu,p,3,1,x\n'
    result = table(rows)
    [flag] = FLAG.findall(" ".join(result.summary.notes))
    kept = table(rows, keep=shlex.split(flag)[0].removeprefix("--keep="))
    assert list(kept.checkins) == ["user_id", "item_id", "wind_speed", "own_rank", "a_b"]
