// first-touch MIB: the time to populate a shared anonymous mapping, and then another in the memory that it gave back.
// Only the first pays for the host's page faults and, in a confidential guest, for accepting the memory.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGE = 4096 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double populate(size_t size, unsigned char *present)
{
    double start = now();
    char *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_POPULATE | MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    double took = now() - start;
    if (area == MAP_FAILED || mincore(area, size, present))
        err(1, "cannot map %zu MiB", size >> 20);
    // MAP_POPULATE gives up without a word.
    for (size_t page = 0; page < size / PAGE; page++)
        if (!(present[page] & 1))
            errx(1, "validation failed: page %zu of the mapping was not populated", page);
    munmap(area, size);
    return took;
}

int main(int argc, char **argv)
{
    char *end = "";
    size_t mib = argc == 2 ? strtoull(argv[1], &end, 10) : 0, size = mib << 20;
    if (*end || mib < 1 || mib > 1 << 22)
        errx(2, "usage: first-touch MIB");
    const char *memory = getenv("LAB_MEMORY");
    if (memory && size > strtoull(memory, NULL, 10) / 4 * 3)
        errx(1, "%zu MiB do not fit the guest. Choose a larger size, or a lower mib in lab_params", mib);
    unsigned char *present = malloc(size / PAGE);
    if (!present)
        err(1, "malloc");
    double first = populate(size, present), second = populate(size, present);
    printf("first %.9f s\nsecond %.9f s\nmapping %zu B\nend\n", first, second, size);
}
