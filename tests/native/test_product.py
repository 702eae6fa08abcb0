import itertools

import numpy as np
from numpy.testing import assert_array_equal

from nearkin.native.product import product


def test_a_product_is_summed_in_order_whatever_its_shape():
    random = np.random.default_rng(0)
    for count, depth, width in itertools.product([0, 1, 4, 7], [1, 19], [1, 8, 16, 37]):
        left, right = random.normal(size=(depth, count)).T, random.normal(size=(depth, width))
        expected = sum(left[:, [term]] * right[term] for term in range(depth))
        assert_array_equal(product(left, right), expected, strict=True)
