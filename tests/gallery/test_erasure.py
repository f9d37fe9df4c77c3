"""However the file's pages have been shuffled, nothing of a removed person stays in them."""

import random

from recognd.gallery.store import Gallery, Photo, Template, open_gallery
from recognd.protocol.audit import RECOGND
from recognd.protocol.person import Person


def test_nothing_stays_of_those_who_are_removed_among_many_changes(tmp_path):
    dice, path = random.Random(0), tmp_path / "gallery.db"
    gallery, secrets = Gallery(path), {}
    gallery._database.execute("PRAGMA synchronous = OFF")

    def text(name):
        secrets[name].append((value := dice.randbytes(12).hex()).encode())
        return value

    def blob(name, size):
        value = dice.randbytes(size)
        secrets[name] += [value[:12], value[size // 2 :][:12], value[-12:]]
        return value

    def vectors(name):
        return {"small": Template("", blob(name, 128)), "large": Template("", blob(name, 1500))}

    def holds(name):
        content = path.read_bytes()
        return sum(piece in content for piece in secrets[name])

    for step in range(900):
        person = gallery.with_id(key := f"id-{dice.randrange(200):03}-")
        secrets.setdefault(key, [key.encode()])
        if not person or step % 4 == 0:
            photo = Photo(text(key), blob(key, dice.randrange(100, 6000)), [])
            gallery.add(person or Person(key, text(key)), [(photo, vectors(key))])
        elif step % 4 == 1:
            person = gallery.rename(person, text(key) * dice.randrange(1, 8))
            gallery.edit(person, external_id=text(key), groups=[text(key)], consent=text(key) + "é")
        elif step % 4 == 2:
            gallery.add_templates({photo: vectors(key) for photo, _, _ in gallery.photos(person)})
        else:
            assert holds(key)
            gallery.forget({person.id: RECOGND})
            gallery.clear_history_backlog()
            assert not holds(key)
            del secrets[key]

    def contents():
        photos = [row[0] for person in gallery.everyone() for row in gallery.photos(person)]
        return [(gallery.photo(photo), gallery.templates(photo)) for photo in photos]

    before, size = contents(), path.stat().st_size
    gallery = open_gallery(path)
    assert contents() == before
    assert path.stat().st_size < 0.6 * size


def test_no_name_stays_in_the_slack_of_a_page_that_it_has_left(tmp_path):
    dice, path = random.Random(7), tmp_path / "gallery.db"  # secure_delete alone leaves two
    gallery = Gallery(path)
    gallery._database.execute("PRAGMA synchronous = OFF")
    names = {f"id-{n}": dice.randbytes(dice.randrange(8, 100)).hex() for n in range(150)}
    for key, name in names.items():
        gallery.add(Person(key, name), [(Photo(key, b"x", []), {})])
    for key in dice.sample(list(names), 120):
        gallery.forget({key: RECOGND})
        assert names[key][:16].encode() not in path.read_bytes()
