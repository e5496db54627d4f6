// cvmlab: flags=-fopenmp; run=libgomp1
// barriers THREADS CELLS SECONDS: a stencil on a ring, with CELLS per thread and a barrier after every step.
//
// A step sets each cell to left + 3 * itself + 5 * right, modulo 2^64. That multiplies the ring's sum by 9 and its
// alternating sum by -3. Both factors are odd, so a cell that was read too early or too late shows at the end.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 64 };  // steps between two looks at the clock; even, so that a batch ends in the first array

static void fail(const char *why) {
    fprintf(stderr, "barriers: %s\n", why);
    exit(1);
}

static double number(const char *text, double low, double high) {
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value >= low && value <= high))
        fail("give THREADS (1 to 4096), CELLS (2 to 100000000) and SECONDS (above 0)");
    return value;
}

static uint64_t power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1) result *= base;
    return result;
}

static uint64_t sum(const uint64_t *ring, long cells, uint64_t sign) {
    uint64_t total = 0, weight = 1;
    for (long i = 0; i < cells; i++, weight *= sign) total += weight * ring[i];
    return total;
}

static void step(const uint64_t *from, uint64_t *to, long cells) {
#pragma omp for schedule(static)
    for (long i = 0; i < cells; i++)
        to[i] = from[i ? i - 1 : cells - 1] + 3 * from[i] + 5 * from[i + 1 < cells ? i + 1 : 0];
}

int main(int argc, char **argv) {
    if (argc != 4) fail("usage: barriers THREADS CELLS SECONDS");
    int threads = number(argv[1], 1, 4096), team = 0;
    long cells = (long)number(argv[2], 2, 1e8) / 2 * 2 * threads;
    double seconds = number(argv[3], 1e-6, 1e9);
    uint64_t *even = calloc(cells, sizeof *even), *odd = calloc(cells, sizeof *odd), steps = 0;
    if (!even || !odd) fail("out of memory; give fewer cells");

    // Starts the threads and touches all pages before the clock does.
#pragma omp parallel for schedule(static) num_threads(threads)
    for (long i = 0; i < cells; i++) even[i] = odd[i] = power(0x9e3779b97f4a7c15, i + 1) >> 7;
    uint64_t plain = sum(even, cells, 1), alternating = sum(even, cells, -1);

    double start = omp_get_wtime(), elapsed;
    do {
#pragma omp parallel num_threads(threads)
        {
            if (omp_get_thread_num() == 0) team = omp_get_num_threads();
            for (int i = 0; i < BATCH / 2; i++) {
                step(even, odd, cells);
                step(odd, even, cells);
            }
        }
        steps += BATCH;
    } while ((elapsed = omp_get_wtime() - start) < seconds);

    if (team != threads) fail("OpenMP started fewer threads than were asked for");
    if (sum(even, cells, 1) != plain * power(9, steps) || sum(even, cells, -1) != alternating * power(-3, steps))
        fail("the result is wrong");
    printf("{\"rate\": %.9g, \"steps\": %lu, \"threads\": %d}\n", steps / elapsed, steps, team);
}
