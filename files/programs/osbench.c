// osbench TEST COPIES SECONDS: repeats one service of the kernel in COPIES processes, and prints their summed rate.
// Every operation's result is checked. Files are made in the current folder.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MESSAGE = 512, BLOCK = 1024, BLOCKS = 2048 };

// Sorts, filters and counts through a file and a pipeline: five programs.
static const char SCRIPT[] = "seq 500 | sort -r >\"$0\" && n=$(grep 7 \"$0\" | wc -l) && [ \"$n\" -eq 95 ]";

static int gate[2], there[2], back[2], source, target;
static long serial, parent;
static char name[32];

static void check(int good, const char *what) {
    if (good) return;
    fprintf(stderr, "osbench: %s failed%s%s\n", what, errno ? ": " : "", errno ? strerror(errno) : "");
    _exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static pid_t spawn(void) {
    pid_t child = fork();
    check(child >= 0, "fork");
    return child;
}

static void reap(pid_t child) {
    int status;
    check(waitpid(child, &status, 0) > 0 && status == 0, "a child process");
}

static void nothing(void) {}
static void note_parent(void) { parent = getppid(); }
static void system_call(void) { check(syscall(SYS_getppid) == parent, "getppid"); }
static void open_pipe(void) { check(!pipe(there), "pipe"); }

static void through_pipe(void) {
    static long out[MESSAGE / sizeof(long)], in[MESSAGE / sizeof(long)];
    out[0] = ++serial;
    check(write(there[1], out, MESSAGE) == MESSAGE && read(there[0], in, MESSAGE) == MESSAGE && in[0] == serial, "pipe");
}

// The partner is not pinned: where it sleeps on another vCPU, each message has to wake that one.
static void start_partner(void) {
    check(!pipe(there) && !pipe(back), "pipe");
    if (spawn()) {
        close(there[0]);
        close(back[1]);
        return;
    }
    close(gate[1]);
    close(there[1]);
    for (long seen; read(there[0], &seen, sizeof seen) == sizeof seen;)
        check(write(back[1], &seen, sizeof seen) == sizeof seen, "the answer");
    _exit(0);
}

static void round_trip(void) {
    long seen = 0;
    serial++;
    check(write(there[1], &serial, sizeof serial) == sizeof serial, "the question");
    check(read(back[0], &seen, sizeof seen) == sizeof seen && seen == serial, "the answer");
}

static void fork_only(void) {
    pid_t child = spawn();
    if (!child) _exit(0);
    reap(child);
}

static void fork_and_exec(void) {
    pid_t child = spawn();
    if (!child) check(execl("/bin/true", "true", NULL) >= 0, "exec");
    reap(child);
}

static void name_file(void) { snprintf(name, sizeof name, "osbench-%d", getpid()); }
static void remove_file(void) { check(!unlink(name), "unlink"); }

static void shell(void) {
    pid_t child = spawn();
    if (!child) check(execl("/bin/sh", "sh", "-c", SCRIPT, name, NULL) >= 0, "exec");
    reap(child);
}

static void make_files(void) {
    char block[BLOCK];
    source = open(".", O_TMPFILE | O_RDWR, 0600);
    target = open(".", O_TMPFILE | O_RDWR, 0600);
    check(source >= 0 && target >= 0, "open");
    for (int i = 0; i < BLOCKS; i++) check(write(source, memset(block, i % 251, BLOCK), BLOCK) == BLOCK, "write");
}

static void copy_file(void) {
    char block[BLOCK];
    for (off_t at = 0; at < BLOCK * BLOCKS; at += BLOCK)
        check(pread(source, block, BLOCK, at) == BLOCK && pwrite(target, block, BLOCK, at) == BLOCK, "the copy");
}

static void compare_files(void) {
    char first[BLOCK], second[BLOCK];
    for (off_t at = 0; at < BLOCK * BLOCKS; at += BLOCK)
        check(pread(source, first, BLOCK, at) == BLOCK && pread(target, second, BLOCK, at) == BLOCK &&
                  !memcmp(first, second, BLOCK),
              "comparing the copy");
}

static const struct test {
    const char *name;
    void (*before)(void), (*once)(void), (*after)(void);
    int batch;    // operations between two looks at the clock, which may itself cost a system call
    long amount;  // what one operation adds to the rate
} TESTS[] = {
    {"syscall", note_parent, system_call, nothing, 10000, 1},
    {"pipe", open_pipe, through_pipe, nothing, 1000, 1},
    {"switch", start_partner, round_trip, nothing, 200, 1},
    {"fork", nothing, fork_only, nothing, 10, 1},
    {"exec", nothing, fork_and_exec, nothing, 2, 1},
    {"copy", make_files, copy_file, compare_files, 1, BLOCK * BLOCKS},
    {"shell", name_file, shell, remove_file, 1, 1},
};

static double measure(const struct test *test, double seconds) {
    double start = now(), elapsed;
    long done = 0;
    do {
        for (int i = 0; i < test->batch; i++) test->once();
        done += test->batch;
    } while ((elapsed = now() - start) < seconds);
    return done * test->amount / elapsed;
}

int main(int argc, char **argv) {
    const struct test *test = NULL;
    for (size_t i = 0; argc == 4 && i < sizeof TESTS / sizeof *TESTS; i++)
        if (!strcmp(argv[1], TESTS[i].name)) test = &TESTS[i];
    char *rest = "";
    long copies = test ? strtol(argv[2], &rest, 10) : 0;
    double seconds = test && !*rest ? strtod(argv[3], &rest) : 0;
    if (*rest || copies < 1 || copies > 4096 || !(seconds > 0)) {
        fputs("usage: osbench syscall|pipe|switch|fork|exec|copy|shell COPIES SECONDS, with 1 to 4096 copies\n", stderr);
        return 2;
    }

    double *rates = mmap(NULL, copies * sizeof *rates, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(rates != MAP_FAILED && !pipe(gate), "setting up");
    for (long copy = 0; copy < copies; copy++) {
        if (spawn()) continue;
        // All start together: the gate opens when the last one has warmed up, or died, and so closed its end.
        char byte;
        test->before();
        test->once();
        close(gate[1]);
        check(read(gate[0], &byte, 1) == 0, "waiting for the others");
        rates[copy] = measure(test, seconds);
        test->after();
        _exit(0);
    }
    close(gate[1]);
    double total = 0;
    for (long copy = 0; copy < copies; copy++) reap(-1);
    for (long copy = 0; copy < copies; copy++) total += rates[copy];
    printf("{\"rate\": %.9g, \"copies\": %ld}\n", total, copies);
}
