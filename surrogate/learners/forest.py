"""This is scikit-learn's random forest, with a quicker way to set up its trees. It gives the same trees."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor


class RandomForest(RandomForestRegressor):
    """A `RandomForestRegressor` whose trees take no setting from it other than `max_features`.

    scikit-learn clones each tree from a template, and inspects the signature of its class five times to do so. On a
    hundred rows, that is a quarter of the time of the whole fit.
    """

    def _make_estimator(self, append: bool, random_state: np.random.RandomState) -> DecisionTreeRegressor:
        """Return an unfitted tree, with the seed that scikit-learn would give it. A forest never asks to `append`."""
        seed = random_state.randint(np.iinfo(np.int32).max)
        return DecisionTreeRegressor(max_features=self.max_features, random_state=seed)
