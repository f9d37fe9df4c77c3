import pytest

from recognd.capture.folders import people_in


@pytest.mark.parametrize("precision", ["f32", "bf16"])
def test_openvino_gives_the_same_names(home, assets, precision):
    people = dict(list(people_in(assets / "data/georgia-tech").items())[:8])
    models = f'models_dir = "{assets / "models"}"\n'
    home.configure(models)
    for name in list(people)[:4]:
        home.run("enroll", name, *people[name][:2])

    def faces():
        lines = home.json("identify", "--liveness", *(files[5] for files in people.values()))
        return [line["faces"][0] for line in lines]

    before = faces()
    chosen = f'[inference]\nruntime = "openvino"\n[plugins.openvino]\nprecision = "{precision}"'
    home.configure(models + chosen)
    after = faces()
    assert [face["name"] for face in after] == [*list(people)[:4], *[None] * 4]
    if precision == "f32":  # 16 bits can tip a borderline face, so they are not the default
        assert [face["liveness"] for face in after] == [face["liveness"] for face in before]
    assert [face["score"] for face in after] == [
        pytest.approx(face["score"], abs=0.3) for face in before
    ]
