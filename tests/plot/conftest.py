import matplotlib
import numpy as np
import pandas as pd
import pytest

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture
def data():
    random, n = np.random.default_rng(3), 60
    x, z, g = random.uniform(1, 9, n), random.normal(size=n), np.resize(list("abbc"), n)
    columns = {"x": x, "z": z, "g": g, "y": 9 + x + z + (g == "b") + random.normal(size=n)}
    columns |= {"w": random.uniform(0.5, 3, n), "count": random.integers(1, 4, n)}
    columns["day"] = pd.Timestamp("2020-03-01") + pd.to_timedelta(np.arange(n), "D")
    return pd.DataFrame(columns, [f"r{i}" for i in range(n)])
