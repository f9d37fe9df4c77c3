"""A roster as it is really saved reads as a clean one does, and a doubtful one says where."""

from datetime import date

import pytest

from recognd.client import RecogndError
from recognd.protocol.roster import MAX_ROWS
from recognd.roster.reading import read_roster

CLEAN = (
    "external_id,name,groups,valid_until\n"
    '007,Zoë Šimek,"staff, night",2027-01-31\n'
    "E2,José Muñoz,,\n"
)
PEOPLE = [
    ("007", "Zoë Šimek", {"groups": ("staff", "night"), "valid_until": date(2027, 1, 31)}),
    ("E2", "José Muñoz", {"groups": (), "valid_until": None}),
]


def people_in(content):
    sheet = read_roster(content.encode() if isinstance(content, str) else content)
    assert not sheet.problems
    return [(row.external_id, row.name, row.attributes) for row in sheet.rows]


def split_by(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"{delimiter} ", ", ")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        split_by(";"),
        split_by("\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nStaff, January 2027;;\n\n" + split_by(";").replace("\n", ";\n;;;\n"),
        CLEAN.replace("external_id,name", " External ID , NAME").replace("valid_", "Valid "),
        CLEAN.replace("E2,José Muñoz,,", " E2 , José  Muñoz"),
        CLEAN.replace("staff, night", "staff;night"),
        CLEAN.replace("007", "'007"),
        CLEAN.replace("007", '"=""007"""'),
        *(
            CLEAN.replace("2027-01-31", day)
            for day in ("31/01/2027", "1/31/2027", "31.1.2027", "31 Jan 2027", "2027-01-31 00:00")
        ),
    ],
)
def test_the_same_people(content):
    assert people_in(content) == PEOPLE


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("3,Cat,,03/04/2027", "could be 2027-03-04 or 2027-04-03"),
        ("3,Cat,,31/01/27", "is not a last day"),
        ("3,Cat,,2027-02-30", "is not a last day"),
        ("3,Smith,Cat,staff,2027-01-31", "more cells"),
        (",Cat", "no external_id"),
        ("3,", "cannot be empty"),
        ("1.23E+11,Cat", "rounded"),
        ('3,"Cat,,\n4,Dan,,', "quote"),
        (f"{'3' * 201},Cat", "too long"),
    ],
)
def test_a_doubtful_row_is_named(row, complaint):
    [problem] = read_roster(f"Title\n{CLEAN}\n{row}\n".encode()).problems
    assert problem.row == 6 and complaint in problem.error


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "needs a heading"),
        (b"id,name\n1,Ann", "needs a heading"),
        (b"PK\x03\x04", "save it as CSV"),
        (b"external_id,name,Name", "two columns"),
        (b"external_id,name,valid_untill", "call it valid_until"),
        (b"external_id,name\n" + b"1,a\n" * (MAX_ROWS + 1), "at most"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_file_is_refused(content, complaint):
    with pytest.raises(RecogndError, match=complaint):
        read_roster(content)
