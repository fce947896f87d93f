"""Programs in one line each, after the ranges of their parameters. Only p is not whole.

They lean on floats, on what SymPy would cancel, and on lines whose value is never used.
"""

PROVED = """\
n=0..40 | return 1 - 0.5**n < 1
n=0..20 | return 0.5**n > 0
n=1.. | return 1 + 1 / n > 1
n=0.. | return float(n) == n
n=0.. | return int(n / 2)
n=0.. | return math.ceil(n / 4)
n=1.. | return rng.randint(1, n) > n / 2
n=1.. | return rng.randrange(n) / n < 1
n=1.. | return Fraction(rng.randrange(n), n) < 1
n=1.. | return rng.randint(1, n) + 0.5 > 3
n=0..1 | return math.sqrt(2) < 1.5
n=0..1 | return rng.randint(1, 10) * 0.1 < 0.35
n=0..1 | return rng.randint(1, 6) / 6 > 0.4
n=0..1 | return rng.randint(1, 6) * 0.25 >= 1
n=0..1 | return (rng.randint(1, 6) + rng.randint(1, 6)) / 2 >= 4
n=0..1 | return rng.choice([0.1, 0.2, 0.3]) >= 0.2
n=0..1 | return rng.choice([0.1, 0.2]) + rng.choice([0.1, 0.2]) > 0.25
n=0..100 | return n * 0.1 > 0.75
n=0..50 | return 1 - (5 / 6) ** n < 1
n=0.. | x = 0; for _ in range(n): x += 0.1; return x
n=0.. | x = 0.0; while x < n: x += 1.0; return x
n=1..3 | x = 0.0; for _ in range(n): x += 1; return x > 0
n=0.. | x = 0.0; for _ in range(n): x += rng.randint(0, 1); return x
p=1..2 | return p / (rng.random() + p) ** 2
p=0..1 | return p * math.exp(-p * rng.random())
p=0..1 | return p * math.cos(p * rng.random())
p=0..1 | return rng.random() ** p
p=0..1 | return p / math.sqrt(rng.random() + p)
p=0..1 | return math.sqrt(rng.random() + p)
p=0..1 | return rng.uniform(0, p)
p=0..1 | return rng.uniform(0, p) < p
p=0..1 | return rng.uniform(p, 1) > 0.5
p=0..1 | return rng.uniform(-p, p) ** 2
p=0..1 | return rng.random() < p * p
p=0..1 | return rng.random() ** 2 < p
p=0..1 | return rng.random() / (p + 1) < p
p=0..1 | return min(rng.random(), p)
p=0..1 | return int(rng.random() + p)
p=0..1 | return rng.choices([0, 1], [1 - p, p])[0]
p=0..1 | return p >= 0.3
p=0..1 | return p + 0.1 > p
p=0..1 | return p**0
n=0.. | return n / (rng.randint(1, 2) + n)
n=0.. | return sum(1 / (k * (k + 1)) for k in range(1, n + 1))
n=0.. | return sum(rng.randrange(n) for k in range(n))
n=1.. | return (1 / 2) ** rng.randrange(n)
n=0.. p=0..1 | x = 1; for _ in range(n): x *= p; return x
n=1.. p=0..1 | x = 1; for _ in range(n - 1): x *= p; return x
n=0.. p=0..1 | x = 0; for _ in range(n): x = p * x + (1 - p); return x
n=0.. p=0..1 | return all(rng.choices([0, 1], [1 - p, p])[0] for _ in range(n))
n=1.. p=0..1 | return any(rng.choices([0, 1], [1 - p, p])[0] for _ in range(n))
n=0.. p=0..1 | return sum(rng.choices([0, 1], [1 - p, p])[0] for _ in range(n)) % 2
n=0.. m=0..3 | x = 1; for _ in range(n): x *= m; return x
n=0.. m=1.. | x = 0; for _ in range(n): x += rng.randrange(m) >= x; return x
n=0.. m=0..n | return rng.randint(m, n)
n=1.. m=0..n | return m / rng.randint(1, n)
n=1.. | for _ in range(n): roll = rng.randint(1, 6); print(f"last roll {roll}"); return n
n=1.. | for _ in range(n): roll = rng.randint(1, 6); return roll
n=1.. | for i in range(n): pass; return i
n=1001.. | if n > 1000: x = 1; print(x); return n
n=1.. | print(1 / n, [n, "a"], None, sep="-", end="", flush=True); return n
n=0.. | print(x := rng.randint(0, n)); return x
n=1.. | print(f"{(x := rng.randint(0, n)):>3d} {x / n:.1%} {n!r:s}"); return x
n=0.. | x: missing; return n
n=0.. | assert n >= 0, 1 / 0; return n
n=0..20 | return 1 + rng.random() * 0.5**n > 1
n=0.. | return rng.random() < 0.5**n
n=0.. | return rng.random() < 1 - (5 / 6) ** n
n=1.. | return rng.random() * n < 1
n=1.. | return rng.random() < 1 / n
n=1.. | return math.exp(-n * rng.random()) > 0.5
n=1.. m=0..n | return rng.random() * n < m
n=1.. m=0..n | return rng.random() < m / n
n=1..3 | return int(rng.random() * n)
n=1.. | return rng.random() + n > n + 0.5
p=0..1 | return rng.random() * 100 < p * 100
p=0..1 | return rng.random() < 1 - p
p=0..1 | return abs(rng.random() - 0.5) < p
p=0..1 | return math.sqrt(rng.random()) > p
p=0..1 | return -math.log(rng.random()) > p
p=0..1 | return rng.uniform(p, p) == p
n=0..1 | return rng.choices([0, 1], [0.1 * 3 - 0.3, 1])[0]
n=0.. | return (-1) ** n > 0
n=0.. | return n % -2
n=0.. | return -n // 2
n=0.. | return int(-n / 2)
n=0.. | return True + True + n
n=0.. | return n % 2 == 0 and n / 2
n=0..1 | k = 0; while k * 0.1 < 0.35: k += 1; return k
n=1.. | return sum(k / n < 1 for k in range(n))
""".splitlines()

MAY_BE_REFUSED = """\
n=0.. | return 1 - 0.5**n < 1
n=0..60 | return 1 - 0.5**n < 1
n=0.. | return 0.5**n > 0
n=0..2000 | return 0.5**n > 0
n=1..100000000000000000 | return 1 + 1 / n > 1
n=0..9007199254740993 | return float(n) == n
n=0..9007199254740993 | return n + 1.0 > n
n=0..9007199254740993 | return n / 1 == n
n=0..9007199254740993 | return int(n / 1) - n
n=0..9007199254740993 | return n // 1.0 == n
n=0..9007199254740993 | return math.fabs(n) == n
n=0.. | return n * n * n / 2 * 2 == n * n * n
n=0..1000000 | return n * n * n / 2 * 2 == n * n * n
n=1.. | return rng.randint(1, n) / n <= 1
n=0..1 | return 0.1 * 3 <= 0.3
n=0..1 | return 0.1 + 0.2 == 0.3
n=0..1 | return int(0.29 * 100)
n=0..1 | return math.floor(0.29 * 100)
n=0..1 | return 1 // 0.1
n=0..1 | return 1 % 0.1 > 0.05
n=0..1 | return (1e10 + 0.1) - 1e10 > 0.1000001
n=0..1 | return 1e15 + 0.0625 > 1e15
n=0..1 | return 4e15 + 0.25 > 4e15
n=0..1 | return 10**17 / 1 == 10**17 + 1
n=0..1 | return (10**17 + 1) / 1 > 10**17
n=0..1 | return 1e-200 * 1e-200 > 0
n=0..1 | return math.sqrt(2) ** 2 == 2
n=0..1 | return math.sin(math.pi) > 0
n=0..1 | return math.cos(1e-9) < 1
n=0..1 | return math.exp(-800) > 0
n=0..1 | return math.log(1 + 1e-17) > 0
n=0..1 | return math.hypot(1, 1e-9) > 1
n=0..1 | return max(0.1 * 3, 0.3) > 0.3
n=0..1 | return bool(0.1 + 0.2 - 0.3)
n=0..1 | return 0.1 * 3 in (0.3, 0.4)
n=0..1 | return {0.3: 1, 0.4: 2}[0.1 * 3]
n=0..1 | return sum([0.1, 0.1, 0.1]) > 0.3
n=0..1 | return Fraction(1, 10) < 0.1
n=0..1 | return float(Fraction(1, 10)) == 0.1
n=0..1 | return rng.choice([0.1, 0.2]) + rng.choice([0.1, 0.2]) > 0.3
n=0..100 | return int(n * 0.01 * 100)
n=0..100 | return n / 49 * 49 == n
n=1..60 | return 2**n + 1.0 > 2**n
n=1..60 | return 3**n > 0
n=0..50 | return math.exp(-n) + 1 > 1
n=0..500 | return 1 - (5 / 6) ** n < 1
n=0.. | x = 0; for _ in range(n): x += 0.1; return x < n / 10 + 1e-18
n=0..1 | x = k = 0; while x < 1: x, k = x + 0.1, k + 1; return k
n=0..1 | x = k = 0; while x < 1: x, k = x + 0.25, k + 1; return k
n=1..3 | x, k = 1e16, 0; for _ in range(n): x += 1.0; return x > 1e16
n=1..3 | x = 2.0**53; for _ in range(n): x += 1.0; return x > 2**53
n=1..3 | x = 0.0; for _ in range(n): x = x + 2**60 + 1 - 2**60; return x > 0
n=1..2000 | x = 1; for _ in range(n): x /= 2; return x > 0
n=1..60 | x = 1.0; for _ in range(n): x *= 2; return x + 1 > x
p=0..1 | return p / (rng.random() + p) ** 2
p=0..1 | return p * p / (rng.random() + p) ** 3
p=0..1 | return (1 - p) / (rng.random() + 1 - p) ** 2
p=0..1 | return p / (rng.random() + p)
p=0..1 | return p / (1 + p * rng.random()) ** 2
p=0..1 | return math.exp(p * rng.random())
p=0..1 | return math.log(rng.random() + p)
p=0..1 | return p / p
p=0..1 | return 0 * (1 / p)
p=0..1 | return 1 / p - 1 / p
p=0..1 | return math.exp(math.log(p))
p=-1..1 | return math.sqrt(p) ** 2
p=-1..1 | return math.sqrt(p * p)
p=-1..1 | return (p * p) ** 0.5
p=0..1 | return rng.uniform(0, p) <= p / 2
p=0..1 | return p * rng.random() < 0.5
p=0..1 | return p * rng.random() < p * 0.5
p=0..1 | return rng.choices([0, 1], [p, p])[0]
n=0.. | return n / (rng.random() + n) ** 2
n=0.. | return n / (rng.randint(0, 2) + n)
n=0.. | return n // n
n=0.. | return n % n
n=0.. | return 0**n
n=0.. | return n**n
n=0.. | return sum(n / ((k + n) * (k + n + 1)) for k in range(n))
n=0.. | return sum(1 / n for k in range(n))
n=0.. | return sum(rng.randrange(n) == 0 for k in range(n))
n=0.. p=0..1 | x = 0; for _ in range(n): x = p * x + 1; return x
n=0.. m=0.. | return n / (n + m)
n=0.. | for _ in range(n): roll = rng.randint(1, 6); print(f"last roll {roll}"); return n
n=0.. | for i in range(n): pass; return i
n=1.. | x = 0; for i in range(n): x, y = x + y, 1; return x
n=2.. | for i in range(n): y = y + 1 if i else 5; return y
n=1.. | if rng.randrange(n): x = 1; print(x); return n
n=0.. | if n > 1000: x = 1; print(x); return n
n=0.. | if n == 1000: print(missing); return n
n=0.. | print(1 / n); return n
n=0.. | print(f"{1 / (n - 1000)}"); return n
n=0.. | if n == 3: print(f"{n / 2:d}"); return n
n=0.. | if n == 3: print(f"{None:.2f}"); return n
n=0.. | if n == 3: print(f"{'a':.2f}"); return n
n=0.. | if n == 3: print(f"{n:s}"); return n
n=0.. | if n == 3: print(f"{n:.2}"); return n
n=0.. | if n == 3: print(f"{n - 9:c}"); return n
n=0.. | if n == 3: print(f"{Fraction(n, 2):d}"); return n
n=0.. | if n == 3: print(n, sep=3); return n
n=0.. | if n == 3: print(n, colour=3); return n
n=0.. | if n == 3: print(rng.missing); return n
n=0.. | if n == 3: print([1, 2][n]); return n
n=0.. | if n == 3: missing; return n
n=0.. | if n == 3: [1][1 // (n - 3)]: int; return n
n=0.. | return f"{n}" == "3"
n=0.. | return 1 if f"{n}" else 0
n=0.. | return 1 + rng.random() * 0.5**n > 1
n=0..60 | return 1 - rng.random() * 0.5**n < 1 - 0.5**n / 2
n=1.. | return rng.random() ** n > 0
n=1.. | return math.exp(-n * rng.random()) > 0
n=0..1 | return rng.random() + 1e17 > 1e17
n=0..1 | return rng.uniform(1e17, 1e17 + 2) > 1e17
p=0..1 | return max(rng.random() - p, 0) > 0
p=0..1 | return rng.uniform(0, 1 - p) > 0
n=0..1 | return rng.uniform(0, 0.1 * 3 - 0.3) > 0
n=0..1 | return rng.uniform(0.3, 0.1 * 3) > 0.3
n=0..1 | return max(n, 0.1 * 10) == 1
n=0..1 | return min(0.1 + 0.2, 0.3) == 0.3
n=0..1 | return int(max(0.29 * 100, 29))
n=0..1 | return int(min(0.29 * 100, 29))
n=0..1 | return abs(0.1 * 3 - 0.3) > 0
n=0..1 | return (-1) ** (0.1 * 3 / 0.3 * 2)
n=0..1 | return 1 / (0.1 + 0.2 - 0.3)
n=0..1 | return 0.3 // 0.1
n=0..1 | return 0.3 % 0.1
n=0.. | return (n * 0.1 * 10) % 2
n=0.. | return n / 2 % 1
n=0.. | return 2**n % 2
n=0.. | x = 0; for _ in range(n): x += 0.5; return x == n / 2
n=0..3 | x = 0; for _ in range(n): x += 0.1; return int(x * 10)
n=0..1 | x, k = 1.0, 0; while x > 0: x, k = x - 0.1, k + 1; return k
n=0..1 | k = 0; while k * 0.1 < 0.3: k += 1; return k
n=0..1 | k = 0; while 1 + 0.5**k > 1: k += 1; return k
n=0.. | return sum(k * 0.1 > 0.3 for k in range(n))
n=0.. | return sum(0.5**k + 1 > 1 for k in range(n))
""".splitlines()
