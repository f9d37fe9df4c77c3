import pytest

from recognd.capture.folders import people_in


def test_openvino_gives_the_same_names_and_liveness(home, assets):
    people = dict(list(people_in(assets / "data/georgia-tech").items())[:8])
    models = f'models_dir = "{assets / "models"}"\n'
    home.configure(models)
    for name in list(people)[:4]:
        home.run("enroll", name, *people[name][:2])

    def faces():
        lines = home.json("identify", "--liveness", *(files[5] for files in people.values()))
        return [line["faces"][0] for line in lines]

    before = faces()
    home.configure(models + '[inference]\nruntime = "openvino"')
    after = faces()
    assert [face["name"] for face in after] == [*list(people)[:4], *[None] * 4]
    assert [face["liveness"] for face in after] == [face["liveness"] for face in before]
    assert [face["score"] for face in after] == [
        pytest.approx(face["score"], abs=0.3) for face in before
    ]
