// memlat MIB MILLISECONDS huge|small: the latency of a load, for working sets that double from 16 KiB to MIB or more.
// Every load yields the address of the next, in a random cycle through all cache lines, so no prefetcher can help.
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { HUGE_PAGE = 2 << 20, STEPS = 1 << 14, SLICES = 5 };

struct line {
    struct line *next;
    char rest[56];
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static size_t number(const char *text, const char *what, size_t most)
{
    char *end;
    size_t value = strtoull(text, &end, 10);
    if (*end || value < 1 || value > most)
        errx(2, "%s must be a whole number from 1 to %zu, not '%s'", what, most, text);
    return value;
}

// Always the same sequence, so that every variant walks the same cycle.
static uint64_t random_below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned __int128)state * limit >> 64;
}

// Sattolo's shuffle, which leaves a single cycle. Walking it checks that, and warms the caches.
static void link_up(struct line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lines[i].next = &lines[i];
    for (size_t i = count - 1; i > 0; i--) {
        struct line *other = &lines[random_below(i)], *next = other->next;
        other->next = lines[i].next;
        lines[i].next = next;
    }
    size_t length = 1;
    for (struct line *at = lines->next; at != lines && length <= count; at = at->next)
        length++;
    if (length != count)
        errx(1, "validation failed: the cycle has %zu lines, not %zu", length, count);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_latency(struct line *at, double seconds)
{
    double slices[SLICES];
    for (int slice = 0; slice < SLICES; slice++) {
        double start = now(), took, loads = 0;
        do {
#pragma GCC unroll 16
            for (int step = 0; step < STEPS; step++)
                at = *(struct line *volatile *)&at->next;
            loads += STEPS;
        } while ((took = now() - start) < seconds / SLICES);
        slices[slice] = took / loads;
    }
    qsort(slices, SLICES, sizeof *slices, ascending);
    return slices[SLICES / 2];
}

int main(int argc, char **argv)
{
    if (argc != 4 || (strcmp(argv[3], "huge") && strcmp(argv[3], "small")))
        errx(2, "usage: memlat MIB MILLISECONDS huge|small");
    size_t most = 1 << 20;
    while (most < number(argv[1], "mib", 1 << 22) << 20)
        most *= 2;
    double seconds = number(argv[2], "milliseconds", 3600000) / 1e3;
    const char *memory = getenv("LAB_MEMORY");
    if (memory && most > strtoull(memory, NULL, 10) / 4 * 3)
        errx(1, "%zu MiB do not fit the guest. Choose a larger size, or a lower mib in lab_params", most >> 20);

    char *area = mmap(NULL, most + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        err(1, "cannot map %zu MiB", most >> 20);
    area += -(uintptr_t)area % HUGE_PAGE;
    if (madvise(area, most, strcmp(argv[3], "huge") ? MADV_NOHUGEPAGE : MADV_HUGEPAGE))
        err(1, "cannot ask for %s pages", argv[3]);

    double latency = 0;
    for (size_t size = 16 << 10; size <= most; size *= 2) {
        link_up((struct line *)area, size / sizeof(struct line));
        latency = median_latency((struct line *)area, seconds);
        int shift = size >> 30 ? 30 : size >> 20 ? 20 : 10;
        printf("latency_%zu%ciB %.6e s\n", size >> shift, " KMG"[shift / 10], latency);
    }
    printf("latency %.6e s\nend\n", latency);
}
