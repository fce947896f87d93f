/* The shipped simulators in C, with the same generator and the same way of drawing integers. */
#include <stdint.h>

typedef struct { uint64_t a, b, c, counter; } Rng;

static inline uint64_t next(Rng *r) {
    uint64_t word = r->a + r->b + r->counter++;
    r->a = r->b ^ (r->b >> 11);
    r->b = r->c + (r->c << 3);
    r->c = ((r->c << 24) | (r->c >> 40)) + word;
    return word;
}

static inline int64_t below(Rng *r, uint64_t n) {
    for (;;) {
        __uint128_t product = (__uint128_t)next(r) * n;
        uint64_t low = (uint64_t)product;
        if (__builtin_expect(low >= n, 1) || low >= -n % n) return (int64_t)(product >> 64);
    }
}

static inline double uniform(Rng *r) { return (int64_t)(next(r) >> 11) * 0x1p-53; }

double roll1(const Rng *state, int64_t trials, int64_t sides) {
    Rng r = *state;
    int64_t wins = 0;
    for (int64_t i = 0; i < trials; i++) {
        int first = 1;
        for (int64_t d = sides; (d = 1 + below(&r, d)) != 1;) first = !first;
        wins += first;
    }
    return (double)wins / trials;
}

static inline double final_number(Rng *r, double cutoff) {
    double first = uniform(r);
    return first > cutoff ? first : uniform(r);
}

double cutoff(const Rng *state, int64_t trials, double a, double b) {
    Rng r = *state;
    int64_t wins = 0;
    for (int64_t i = 0; i < trials; i++) {
        double mine = final_number(&r, a);
        wins += mine > final_number(&r, b);
    }
    return (double)wins / trials;
}

double two_slip(const Rng *state, int64_t trials, int64_t n) {
    Rng r = *state;
    int64_t wins = 0;
    for (int64_t i = 0; i < trials; i++) {
        int64_t z = below(&r, n), x = below(&r, n), y = below(&r, n);
        while (y == x) y = below(&r, n);
        wins += x <= z ? y > x : x > y;
    }
    return (double)wins / trials;
}

enum { GO = 0, JAIL = 10, G2J = 30, SQUARES = 40 };

static inline int64_t chance(int64_t square, int64_t card) {
    static const int64_t moves[] = {GO, JAIL, 11, 24, 39, 5};
    if (card < 6) return moves[card];
    if (card < 8) return square == 7 ? 15 : square == 22 ? 25 : 5;
    if (card == 8) return square == 22 ? 28 : 12;
    return card == 9 ? square - 3 : square;
}

/* The mean share of JAIL. Like the harness, it keeps each square's sum and sum of squares. */
double monopoly(const Rng *state, int64_t trials, int64_t rolls, int64_t sides, double *sums) {
    Rng r = *state;
    for (int64_t i = 0; i < trials; i++) {
        double visits[SQUARES] = {0};
        int64_t square = GO, doubles = 0;
        for (int64_t roll = 0; roll < rolls; roll++) {
            int64_t first = 1 + below(&r, sides), second = 1 + below(&r, sides);
            doubles = first == second ? doubles + 1 : 0;
            square = (square + first + second) % SQUARES;
            if (doubles == 3 || square == G2J) {
                square = JAIL;
                doubles = 0;
            } else if (square == 2 || square == 17 || square == 33) {
                int64_t card = below(&r, 16);
                square = card == 0 ? GO : card == 1 ? JAIL : square;
            } else if (square == 7 || square == 22 || square == 36) {
                square = chance(square, below(&r, 16));
            }
            visits[square] += 1;
        }
        for (int s = 0; s < SQUARES; s++) {
            double share = visits[s] / rolls;
            sums[s] += share;
            sums[SQUARES + s] += share * share;
        }
    }
    return sums[JAIL] / trials;
}
