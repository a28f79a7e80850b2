import numpy as np

from model.summary import Summary, head_inputs, pack


def test_head_inputs_keep_each_threads_numbers_however_they_were_packed():
    random, count, width, levels = np.random.default_rng(0), 300, 3, 2
    sizes = random.choice([0, 1, 1000, 10**6, 10**12], (count, 1, 1))
    sources = random.integers(-9, 9, (count, 1, width)) * random.choice([0, 1, 99], (count, 1, 1))
    tallies = random.integers(-9, 9, (count, 4, levels + width)) * sizes
    tallies *= random.integers(2, size=(count, 4, 1))
    summaries = [
        Summary(source_stance="query", source_vector=pack(source), tally=pack(tally))
        for source, tally in zip(sources, tallies, strict=True)
    ]
    inputs = head_inputs(summaries, width, levels, scale=48)
    assert np.array_equal(inputs["vectors"], np.hstack([sources, tallies[..., levels:]]) / 48)
    assert np.array_equal(inputs["depths"], tallies[..., :levels])
    assert inputs["source_stance"].tolist() == [[0, 0, 1, 0]] * count
