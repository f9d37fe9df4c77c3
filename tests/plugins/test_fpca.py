"""2D-FPCA against the paper's equations, written out with loops."""

import numpy as np
import pytest

from recognd.vision import samples
from recognd_fpca import method
from recognd_fpca.textures import textures
from recognd_subspace.channels import grey, resized
from recognd_subspace.scatter import scatter

RANDOM = np.random.default_rng(0)
LABELS = np.repeat([3, 5, 8, 9], [2, 3, 4, 5])
IMAGES = RANDOM.normal(size=(10, 6, 8))[LABELS] + RANDOM.normal(size=(len(LABELS), 6, 8))
D, G = 5, 3
AXES = method.fit(scatter(IMAGES, LABELS), D, G)


def equations_9_and_12():
    between = within = 0
    for person in set(LABELS):
        own = IMAGES[person == LABELS]
        offset = own.mean(axis=0) - IMAGES.mean(axis=0)
        between += len(own) * offset.T @ offset
        for image in own:
            within += (image - own.mean(axis=0)).T @ (image - own.mean(axis=0))
    return between, within


def equation_19(first, second):
    return sum(np.linalg.norm(first[:, p] - second[:, p]) for p in range(first.shape[1]))


def leading_eigenvectors(matrix, count):
    values, vectors = np.linalg.eig(matrix)
    return vectors[:, np.argsort(-values)[:count]]


def assert_same_unit_axes(these, those):
    np.testing.assert_allclose(these * np.sign((these * those).sum(axis=0)), those, atol=1e-9)


def test_image_scatter_follows_equations_9_and_12():
    np.testing.assert_allclose(
        np.array(scatter(IMAGES, LABELS)) * len(IMAGES), equations_9_and_12()
    )


def test_principal_axes_are_the_eigenvectors_of_equation_4():
    mean = IMAGES.mean(axis=0)
    total = sum((image - mean).T @ (image - mean) for image in IMAGES) / len(IMAGES)
    assert_same_unit_axes(AXES.principal, leading_eigenvectors(total, D))


def test_fisher_axes_solve_equation_16_in_the_subspace():
    between, within = (AXES.principal.T @ part @ AXES.principal for part in equations_9_and_12())
    assert_same_unit_axes(AXES.fisher, leading_eigenvectors(np.linalg.inv(within) @ between, G))


def test_features_follow_equations_17_and_18():
    for image, features in zip(IMAGES, AXES.features(IMAGES), strict=True):
        components = np.column_stack([image @ axis for axis in AXES.principal.T])
        expected = np.column_stack([components @ axis for axis in AXES.fisher.T])
        np.testing.assert_allclose(features, expected)


@pytest.mark.parametrize("normalised", [False, True])
def test_distance_follows_equation_19(normalised):
    probes, templates = np.split(AXES.features(IMAGES), [4])
    distances = method.distance(
        method.as_vectors(probes), method.as_vectors(templates), G, normalised=normalised
    )
    if normalised:
        templates = [template / np.linalg.norm(template) for template in templates]
    expected = [[equation_19(probe, template) for template in templates] for probe in probes]
    np.testing.assert_allclose(distances, expected)


def test_reconstruction_with_every_fisher_axis_is_equation_21():
    axes = method.fit(scatter(IMAGES, LABELS), D, D)
    expected = [sum(np.outer(image @ axis, axis) for axis in axes.principal.T) for image in IMAGES]
    np.testing.assert_allclose(axes.reconstruct(axes.features(IMAGES)), expected)


def test_reconstruction_with_every_axis_loses_nothing():
    axes = method.fit(scatter(IMAGES, LABELS), 8, 8)
    np.testing.assert_allclose(axes.reconstruct(axes.features(IMAGES)), IMAGES)


def test_a_partial_reconstruction_has_the_same_features():
    features = AXES.features(IMAGES)
    np.testing.assert_allclose(AXES.features(AXES.reconstruct(features)), features)


def test_the_papers_experiment_on_the_first_five_split():
    photos = [[samples.sample_photo(who, n) for n in samples.PHOTOS] for who in samples.PEOPLE]
    images = np.array([[resized(grey(photo), 56, 46) for photo in own] for own in photos])
    train, test = (half.reshape(200, 56, 46) for half in np.split(images, 2, axis=1))
    labels = np.repeat(samples.PEOPLE, 5)
    axes = method.fit(scatter(train, labels), 9, 5)
    distances = method.distance(*(method.as_vectors(axes.features(x)) for x in (test, train)), 5)
    assert np.mean(labels[distances.argmin(axis=1)] == labels) >= 0.93


def test_textures_ignore_mirroring_and_brightness():
    pixels = RANDOM.uniform(0, 200, (96, 80)).astype(np.float32)
    np.testing.assert_allclose(textures(pixels[:, ::-1] + 40), textures(pixels), atol=1e-3)
    assert not np.allclose(textures(pixels[::-1]), textures(pixels), atol=0.05)
