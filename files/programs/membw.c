// cvmlab: flags=-O3 -pthread
// membw KERNEL MIB THREADS SECONDS: memory bandwidth over arrays of MIB each, as the median of many passes.
// Bytes are counted as the program sees them, as in STREAM: the read that a cache makes before a write is not.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MAX_THREADS = 1024, MIN_PASSES = 3, MAX_PASSES = 1 << 16, PAGE_WORDS = 512 };
enum kernel { READ, WRITE, COPY, SCALE, ADD, TRIAD, ADD3, KERNELS };

static const char *const names[KERNELS] = {"read", "write", "copy", "scale", "add", "triad", "add3"};
static const int arrays_of[KERNELS] = {1, 1, 2, 2, 3, 3, 4};

static enum kernel kernel;
static double *arrays[4], seconds, times[MAX_PASSES];
static size_t words, threads, passes;
static atomic_bool finished;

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

// It spins: a thread that slept would add the cost of waking a vCPU, which differs between variants.
static void barrier(void)
{
    static atomic_size_t arrived, generation;
    size_t mine = generation;
    if (++arrived == threads) {
        arrived = 0;
        generation++;
    }
    while (generation == mine)
        ;
}

static uint64_t bits(double value)
{
    uint64_t raw;
    memcpy(&raw, &value, sizeof raw);
    return raw;
}

// The compiler must not swap a loop for memcpy, which may write round the caches.
__attribute__((target_clones("avx512f", "avx2", "default"), optimize("no-tree-loop-distribute-patterns")))
static uint64_t pass(double *restrict a, const double *b, const double *c, const double *d, size_t count)
{
    uint64_t sum = 0;
#define EACH for (size_t i = 0; i < count; i++)
    switch (kernel) {
    case READ: EACH sum += ((const uint64_t __attribute__((may_alias)) *)a)[i]; break;
    case WRITE: EACH a[i] = 3; break;
    case COPY: EACH a[i] = b[i]; break;
    case SCALE: EACH a[i] = 3 * b[i]; break;
    case ADD: EACH a[i] = b[i] + c[i]; break;
    case TRIAD: EACH a[i] = b[i] + 3 * c[i]; break;
    default: EACH a[i] = b[i] + c[i] + d[i];
    }
    return sum;
}

// Whole numbers, so that every result is exact.
static double initial(int array, size_t index)
{
    return (array + 1) * (double)(index % 1021 + 5);
}

static void validate(size_t from, size_t to, uint64_t sum)
{
    static const int factors[KERNELS] = {[READ] = 1, [COPY] = 2, [SCALE] = 6, [ADD] = 5, [TRIAD] = 11, [ADD3] = 9};
    for (size_t i = from; i < to; i++) {
        if (arrays[0][i] != (kernel == WRITE ? 3 : factors[kernel] * initial(0, i)))
            errx(1, "validation failed: element %zu is %g", i, arrays[0][i]);
        sum -= bits(initial(0, i));
    }
    if (kernel == READ && sum)
        errx(1, "validation failed: the sum of the array is wrong");
}

static void pin(size_t thread)
{
    cpu_set_t allowed, mine;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        err(1, "cannot list the CPUs");
    if (threads > (size_t)CPU_COUNT(&allowed))
        errx(2, "%zu threads need as many CPUs, and there are %d", threads, CPU_COUNT(&allowed));
    int cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || thread--)
        cpu++;
    CPU_ZERO(&mine);
    CPU_SET(cpu, &mine);
    if (sched_setaffinity(0, sizeof mine, &mine))
        err(1, "cannot pin a thread to CPU %d", cpu);
}

static void *work(void *argument)
{
    size_t thread = (size_t)argument, pages = words / PAGE_WORDS;
    size_t from = pages * thread / threads * PAGE_WORDS, to = pages * (thread + 1) / threads * PAGE_WORDS;
    double *own[4] = {0};
    uint64_t sum = 0;
    pin(thread);
    // Each thread touches its own part first, which puts it on that thread's node and has it accepted.
    for (int array = 0; array < arrays_of[kernel]; array++) {
        own[array] = arrays[array] + from;
        for (size_t i = from; i < to; i++)
            arrays[array][i] = initial(array, i);
    }
    barrier();
    for (double began = now(); !finished;) {
        double start = now();
        barrier();
        sum = pass(own[0], own[1], own[2], own[3], to - from);
        barrier();
        if (thread == 0) {
            times[passes++] = now() - start;
            finished = passes == MAX_PASSES || (passes >= MIN_PASSES && now() - began >= seconds);
        }
        barrier();
    }
    validate(from, to, sum);
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    while (argc == 5 && kernel < KERNELS && strcmp(argv[1], names[kernel]))
        kernel++;
    if (argc != 5 || kernel == KERNELS || (seconds = atof(argv[4])) <= 0)
        errx(2, "usage: membw read|write|copy|scale|add|triad|add3 MIB THREADS SECONDS");
    size_t size = number(argv[2], "mib", 1 << 22) << 20, moved = size * arrays_of[kernel];
    threads = number(argv[3], "threads", MAX_THREADS);
    words = size / sizeof(double);
    const char *memory = getenv("LAB_MEMORY");
    if (memory && moved > strtoull(memory, NULL, 10) / 4 * 3)
        errx(1, "%zu MiB do not fit the guest. Choose a larger size, or a lower mib in lab_params", moved >> 20);

    for (int array = 0; array < arrays_of[kernel]; array++) {
        // Each at another offset in its page, or their elements would compete for the same cache sets.
        size_t offset = array * 17 * 64;
        char *area = mmap(NULL, size + offset, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (area == MAP_FAILED)
            err(1, "cannot map %zu MiB", size >> 20);
        madvise(area, size + offset, MADV_HUGEPAGE);
        arrays[array] = (double *)(area + offset);
    }
    pthread_t workers[MAX_THREADS];
    for (size_t i = 0; i < threads; i++)
        if ((errno = pthread_create(&workers[i], NULL, work, (void *)i)))
            err(1, "cannot start a thread");
    for (size_t i = 0; i < threads; i++)
        pthread_join(workers[i], NULL);

    qsort(times, passes, sizeof *times, ascending);
    printf("bandwidth %.0f B/s\nbest %.0f B/s\n", moved / times[passes / 2], moved / times[0]);
    printf("array %zu B\npasses %zu count\nend\n", size, passes);
}
