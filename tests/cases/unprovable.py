"""Simulators that have no mean, may raise, or depend on rounding. None may be proved."""

import math

from tests.cases.textbook import geometric


def petersburg(rng):
    n = 0
    while rng.random() < 0.5:
        n += 1
    return 2**n


def signed(rng):
    return rng.randint(-1, 1) / rng.random()


def rounding(rng):
    return rng.randint(1, 10) * 0.1 <= 0.3


def divides_by_zero(rng, n):
    return 1 / rng.randrange(n)


def waits_that_double(rng, p):
    """An inner loop, in a loop whose total has no mean."""
    total = 1
    while rng.randrange(4):
        for _ in range(4):
            total += total * rng.randrange(2)
    return total


def never_leaves_the_inner_loop(rng):
    turns = 0
    while rng.randrange(2):
        while rng.randrange(2) < 2:
            turns += 1
    return turns


def signs_hide_an_infinite_mean(rng):
    size = 1
    for _ in range(geometric(rng, 0.25)):
        size *= rng.choice([-2, 2])
    return size


def tenths_add_up(rng):
    x, steps = 0, 0
    while x < 1:
        x, steps = x + 0.1, steps + rng.randint(1, 1)
    return steps


def forgets_to_return(rng, n):
    if rng.randrange(n):
        return 1


def range_of_a_float(rng, n):
    return rng.randrange(2 * n / 2)


def tie_behind_a_zero(rng):
    return rng.randrange(2) * rng.random() + 0.1 * 3 <= 0.3


def too_small_to_add(rng):
    return rng.randrange(2) and 1 + 1e-20 > 1


def heavy_tail(rng):
    return rng.randint(-1, 1) * rng.expovariate(rng.random())


def doubles_for_a_random_time(rng):
    size = 1
    for _ in range(int(rng.expovariate(0.1))):
        size *= rng.choice([-2, 2])
    return size


def recurs(rng):
    return rng.randrange(2) and 1 + recurs(rng)


def root_of_nothing(rng, a):
    return math.sqrt(a * rng.random()) > 0


def coin_in_an_exponent(rng):
    return math.exp(rng.randint(0, 1) * rng.random()) <= 1


def same_square(rng):
    x, y = rng.random(), rng.random()
    return (x - y) ** 2 != (y - x) ** 2


def size_equals_gap(rng):
    x, y = rng.random(), rng.random()
    return math.sqrt((x - y) ** 2) == x - y


def copy_of_a_draw(rng, n):
    x = copy = rng.random()
    ties = 0
    for _ in range(n):
        ties += copy == x
        copy = copy * 1
    return ties


def heavy_ends(rng):
    x = rng.random()
    return rng.uniform(-1 / x, 1 / x)


def heavy_ends_after_a_loop(rng):
    turns = 0
    while rng.random() < 0.5:
        turns += 1
    return rng.uniform(-(4**turns), 4**turns)


def heavy_steps(rng):
    total = 0
    for turn in range(int(rng.expovariate(0.5))):
        total += rng.choice([-1, 1]) * 4**turn
    return total


def doubles_for_a_drawn_time(rng):
    product = 1
    for _ in range(rng.randint(0, int(rng.expovariate(0.5)))):
        product *= rng.choice([-4, 4])
    return product


def doubles_for_a_summed_time(rng, n):
    turns = sum(int(rng.expovariate(0.5)) for _ in range(n))
    product = 1
    for _ in range(turns):
        product *= rng.choice([-4, 4])
    return product


def slowly_infinite(rng):
    u = rng.random()
    return 1 / (u * (1 - math.log(u)))


def two_infinite_parts(rng):
    u = rng.random()
    return 1 / u + 1 / (1 - u)


def float_that_is_not_its_digits(rng):
    return rng.randrange(2) and 1e23 == 10**23


def root_of_a_rounded_zero(rng, n):
    return rng.random() * math.sqrt(0.7 - n * 0.01)


def half_power_of_a_rounded_zero(rng, n):
    return rng.random() * (0.7 - n * 0.01) ** 0.5


__CAP, _Game__CAP = 100, 40


class Game:
    @staticmethod
    def with_a_mangled_name(rng, n):
        return min(n, __CAP)
