import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image


@pytest.fixture
def folder(tmp_path):
    """One with the tables, pictures and arrays that the programs read."""
    random = np.random.default_rng(0)
    houses = pd.DataFrame(random.random((50, 5)), columns=["rooms", "area", "age", "floor", "price"])
    houses.to_csv(tmp_path / "houses.csv", index=False)
    flowers = pd.DataFrame({"length": random.random(30), "width": random.random(30), "kind": np.arange(30) % 3})
    flowers.to_csv(tmp_path / "flowers.csv", index=False)
    pd.DataFrame(random.integers(0, 16, (10, 65))).to_csv(tmp_path / "digits.csv", index=False)
    for name, mode, size in [
        ("a.jpg", "RGB", 40),
        ("b.jpg", "RGB", 48),
        ("grey.png", "L", 40),
        ("logo.png", "RGBA", 24),
    ]:
        Image.new(mode, (size, size)).save(tmp_path / name)
    (tmp_path / "batch.pkl").write_bytes(pickle.dumps(random.random((4, 9, 6))))
    np.savez(tmp_path / "arrays.npz", train=np.ones((20, 7)), test=np.ones((5, 8)))
    return tmp_path
