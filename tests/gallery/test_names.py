import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from recognd.gallery.store import Gallery
from recognd.protocol.errors import RecogndError
from recognd.protocol.names import MAX_LENGTH, clean_name, name_key
from recognd.protocol.person import Person
from tests.gallery.helpers import counts, sample
from tests.support import ANN

COMPOSED, DECOMPOSED = "Jos\u00e9", "Jose\u0301"
DIFFERENT = [COMPOSED, "Jose", "李雷", "O'Brien", "A/B", "A_B", "../x", "unknown", "Weiß", "Weiss"]
ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from(" \u0301\u200d\u200beİΣ"))


def test_different_names_round_trip_and_never_collide(home, control):
    for person, name in enumerate(DIFFERENT, 1):
        assert control.enroll(name, sample(person, 1), force=True)["name"] == name
    assert counts(control) == dict.fromkeys(DIFFERENT, 1)
    assert {path.name for path in home.folder.rglob("*")} == {"recognd.toml", "state", "gallery.db"}


@pytest.mark.parametrize(
    ("first", "second"),
    [(COMPOSED, DECOMPOSED), ("Ann", "ann"), ("O'Brien", "O\u2019Brien"), ("A B", " A  B\u200b")],
)
def test_the_same_name_is_one_person(control, first, second):
    assert control.enroll(first, sample(ANN, 1)) == control.enroll(second, sample(ANN, 2))
    assert counts(control) == {first: 2}


def test_names_round_trip_in_the_c_locale(either):
    locale = {"LANG": "C", "LC_ALL": "C"}
    either.run("enroll", f"李雷 {DECOMPOSED}", either.photo(ANN, 1), env=locale)
    assert either.run("people", env=locale).stdout == f"李雷 {COMPOSED}  (1 photo)\n"


@pytest.mark.parametrize(
    "name",
    ["", " \u200b", "x" * (MAX_LENGTH + 1), "x" * 10**7, "a\x1b[2J", "a\0", "\udcff"],
    ids=len,
)
def test_what_cannot_be_a_name_is_refused(name):
    with pytest.raises(RecogndError):
        clean_name(name)


@given(ANY_TEXT)
@example("x" * MAX_LENGTH)
@example("e\u200b\u0301")
def test_any_text_is_refused_in_a_line_or_becomes_a_stable_name(text):
    try:
        name = clean_name(text)
    except RecogndError as error:
        assert str(error).isprintable()
        return
    assert clean_name(name) == name
    assert len(name.encode().decode().splitlines()) == 1
    assert name_key(unicodedata.normalize("NFD", text)) == name_key(name)


def test_any_name_is_stored_and_found_again(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    people = {}

    @given(st.text(st.characters(exclude_categories=("C", "Z")), min_size=1, max_size=30))
    def store(name):
        person = gallery.find(name) or Person(f"id-{len(people)}", clean_name(name))
        gallery.add(person, [])
        assert person == people.setdefault(name_key(name), person) == gallery.find(name)

    store()
    assert {person for person, *_ in gallery.people()} == set(people.values())
    assert len(set(people.values())) == len(people)
