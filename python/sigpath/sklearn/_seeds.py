"""scikit-learn's ``random_state`` as the seed that the core takes."""

import numbers

from sklearn.utils import check_random_state


def seed_of(random_state: object) -> int:
    """A whole number is its own seed. Anything else that scikit-learn allows draws one."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
