"""Simulators of textbook problems, whose means are known formulas."""

import math
import random


def geometric(rng, p):
    n = 1
    while rng.random() >= p:
        n += 1
    return n


def squared_wait(rng, d):
    n = 1
    roll = rng.randint(1, d)
    while roll != d:
        roll = rng.randint(1, d)
        n += 1
    return n * n


def first_wins(rng, p):
    turn = 0
    while True:
        turn += 1
        if rng.random() < p:
            return turn % 2 == 1


def streak(rng, k, p):
    run = flips = 0
    while run < k:
        flips += 1
        run = run + 1 if rng.random() < p else 0
    return flips


def two_heads(rng, p):
    run = flips = 0
    while run < 2:
        flips += 1
        run = run + 1 if rng.random() < p else 0
    return flips


def records(rng, n):
    return sum(rng.randint(1, i) == 1 for i in range(1, n + 1))


def any_six(n):
    return any(random.randint(1, 6) == 6 for _ in range(n))


def distinct(rng, n, m):
    seen = 0
    for _ in range(n):
        if rng.randrange(m) >= seen:
            seen += 1
    return seen


def polya(rng, n):
    red = 1
    for i in range(n):
        if rng.randrange(2 + i) < red:
            red += 1
    return red


def weather(rng, n, p):
    sunny = True
    for _ in range(n):
        if rng.random() < p:
            sunny = not sunny
    return sunny


def markov(rng, n):
    s = 0
    for _ in range(n):
        if s == 0:
            s = rng.choice([0, 1])
        else:
            s = rng.choice([0, 0, 0, 1])
    return s


def compound(rng, n):
    money = 1
    for _ in range(n):
        money *= rng.choice([1.5, 0.6])
    return money


def many_waits(rng, n, p):
    total = 0
    for _ in range(n):
        total += geometric(rng, p)
    return total


def meet(rng, w):
    return abs(rng.random() - rng.random()) <= w


def higher_die(rng, d):
    return max(rng.randint(1, d), rng.randint(1, d))


def normal_is_positive(rng, mu, s):
    return rng.gauss(mu, s) > 0


def normal_squared(rng, mu, s):
    return rng.gauss(mu, s) ** 2


def small_product(rng):
    return rng.random() * rng.random() < 0.5


def scaled(rng, n):
    return int(rng.random() * n)


def needle_of_any_length(rng, L):
    return rng.uniform(0, 0.5) <= L / 2 * math.sin(rng.uniform(0, math.pi))


def ruin_tested_last(rng, a, b):
    x = 0
    while True:
        x += rng.choice([-1, 1])
        if x == b:
            return True
        if x == -a:
            return False


def ruin_at_any_odds(rng, a, N, p):
    while 0 < a < N:
        a += 1 if rng.random() < p else -1
    return a == N


def family(rng, p):
    return rng.random() < p, rng.random() < p


def random_number_of_dice(rng, d):
    return sum(rng.randint(1, 6) for _ in range(rng.randint(1, d)))


def random_number_of_uniforms(rng, p):
    n = geometric(rng, p)
    return sum(rng.random() for _ in range(n))


def first_arrival(rng, a, b):
    return min(rng.expovariate(a), rng.expovariate(b))


def shared_birthday(rng, n, m):
    for i in range(n):
        if rng.randrange(m) < i:
            return True
    return False


def pig(rng):
    t = 0
    while (r := rng.randint(1, 6)) != 1:
        t += r
    return t


def flips_to_k_heads(rng, k, p):
    n = w = 0
    while w < k:
        n += 1
        w += rng.random() < p
    return n


def fourth_power(rng, n):
    s = 0
    for _ in range(n):
        s += rng.uniform(-1, 1)
    return s**4


def rolls_down_to_one(rng, n):
    rolls = 0
    while n > 1:
        n = rng.randint(1, n)
        rolls += 1
    return rolls


def last_flip(rng, n):
    flip = 0
    for _ in range(n):
        flip = rng.randint(0, 1)
    return flip


def runs(rng, n, p):
    last, count = rng.random() < p, 1
    for _ in range(n - 1):
        flip = rng.random() < p
        count += flip != last
        last = flip
    return count


def two_sixes(rng, n):
    sixes = 0
    for _ in range(n):
        if rng.randint(1, 6) == 6:
            sixes += 1
            if sixes == 2:
                return True
    return False


def inverse_transform(rng, a):
    return -math.log(1 - rng.random()) / a


def squared_logarithm(rng):
    return math.log(rng.random()) ** 2


def steps_to_either_wall(rng, n):
    place = steps = 0
    while abs(place) < n:
        place += rng.choice([-1, 1])
        steps += 1
    return steps


def rolls_to_reach_six(rng):
    total = rolls = 0
    while total < 6:
        total += rng.randint(1, 6)
        rolls += 1
    return rolls


def beyond_a_parabola(rng, t):
    x = rng.uniform(-3, 3)
    return t * x * x + x > 1
