// cvmlab: flags=-pthread -lssl -lcrypto; build=libssl-dev
// A load generator for memcached's binary protocol, with pipelining, TLS and percentiles. It prints JSON.
// A run fails if a response is wrong, or if the server's own counters differ from what was counted here.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { GET = 0x00, SET = 0x01, STAT = 0x10, NOT_FOUND = 1, HEADER = 24, KEY = 16, PATIENCE_S = 20, ROOM = 32768 };
// Latencies fall into 128 steps per power of two, so a percentile is off by less than 0.4%.
enum { STEP_BITS = 7, STEPS = 1 << STEP_BITS, BUCKETS = 64 * STEPS };
typedef unsigned long long u64;

struct connection {
    int fd;
    SSL *tls;
    bool blocked;
    unsigned char *in, *out;
    size_t received, queued;
    u64 sent, answered, *sent_at;
};

struct worker {
    pthread_t thread;
    u64 key, pending, in_time, answered, misses, total_ns, max_ns, histogram[BUCKETS];
};

static struct sockaddr_in server = {.sin_family = AF_INET};
static SSL_CTX *context;
static long threads = 1, connections = 1, pipeline = 1, keys = 1000, value = 32;
static bool getting, loading;
static size_t request_size;
static u64 duration_ns = 1e9, deadline;
static pthread_barrier_t start;

#define fail(...) (flockfile(stderr), fprintf(stderr, "mcload: " __VA_ARGS__), fputc('\n', stderr), _exit(1))

static u64 now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) fail("out of memory; use fewer connections, a shorter pipeline or smaller values");
    return memory;
}

static unsigned get32(const unsigned char *at) { return (unsigned)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]; }

static void put32(unsigned char *at, uint32_t number) { memcpy(at, &(uint32_t){htonl(number)}, 4); }

static void open_connection(struct connection *c) {
    struct timeval patience = {.tv_sec = PATIENCE_S};
    if ((c->fd = socket(AF_INET, SOCK_STREAM, 0)) < 0) fail("no socket: %m");
    setsockopt(c->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(c->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(c->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(c->fd, (struct sockaddr *)&server, sizeof server)) fail("cannot connect: %m");
    if (!context) return;
    if (!(c->tls = SSL_new(context)) || !SSL_set_fd(c->tls, c->fd) || SSL_connect(c->tls) != 1)
        fail("the TLS handshake failed: %s", ERR_reason_error_string(ERR_get_error()) ?: "the port may not speak TLS");
}

// The bytes moved, which are 0 if the socket is not ready.
static size_t transfer(struct connection *c, bool sending, void *data, size_t size) {
    ssize_t moved;
    if (c->tls) {
        moved = sending ? SSL_write(c->tls, data, size) : SSL_read(c->tls, data, size);
        int error = SSL_get_error(c->tls, moved);
        if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return 0;
    } else {
        moved = sending ? write(c->fd, data, size) : read(c->fd, data, size);
        if (moved < 0 && errno == EAGAIN) return 0;
    }
    if (moved <= 0) fail("the server closed a connection%s", c->tls ? "" : "; if its port speaks TLS, give -a");
    return moved;
}

static void transfer_all(struct connection *c, bool sending, unsigned char *data, size_t size) {
    for (size_t done = 0, moved; done < size; done += moved)
        if (!(moved = transfer(c, sending, data + done, size - done))) fail("no answer in %d s", PATIENCE_S);
}

// The server's count of our kind of request, and of those that missed.
static void read_counters(struct connection *c, u64 *requests, u64 *misses) {
    unsigned char header[HEADER] = {0x80, STAT}, body[4096];
    transfer_all(c, true, header, HEADER);
    for (;;) {
        transfer_all(c, false, header, HEADER);
        size_t name = get32(header) & 0xffff, size = get32(header + 8);
        if (header[0] != 0x81 || size >= sizeof body || name > size)
            fail("the server does not speak memcached's binary protocol; if its port speaks TLS, give -a");
        transfer_all(c, false, body, size);
        if (!name) return;
        body[size] = 0;
        u64 number = strtoull((char *)body + name, NULL, 10);
        body[name] = 0;
        if (!strcmp((char *)body, getting ? "cmd_get" : "cmd_set")) *requests = number;
        if (!strcmp((char *)body, "get_misses")) *misses = number;
    }
}

static void add_request(struct worker *w, struct connection *c, u64 time) {
    u64 key = w->key;
    if (loading) {
        w->key += threads;
    } else {  // xorshift
        key ^= key << 13, key ^= key >> 7, key ^= key << 17;
        w->key = key;
        key %= keys;
    }
    unsigned char *at = c->out + c->queued, extras = getting ? 0 : 8;
    memset(at, 0, HEADER + extras);
    at[0] = 0x80, at[1] = getting ? GET : SET, at[3] = KEY, at[4] = extras;
    put32(at + 8, request_size - HEADER);
    put32(at + 12, c->sent);
    at += HEADER + extras;
    for (int i = 0; i < KEY; i++, key >>= 4) at[i] = 'a' + (key & 15);
    if (!getting) memset(at + KEY, 'x', value);
    c->queued += request_size;
    c->sent_at[c->sent++ % pipeline] = time;
    w->pending++;
}

static void send_more(struct worker *w, struct connection *c, int poller, u64 time) {
    while (c->sent - c->answered < (u64)pipeline && (loading ? w->key < (u64)keys : time < deadline))
        add_request(w, c, time);
    size_t done = 0, moved = 1;
    while (done < c->queued && moved) done += moved = transfer(c, true, c->out + done, c->queued - done);
    memmove(c->out, c->out + done, c->queued -= done);
    if (c->blocked != (c->queued > 0)) {
        c->blocked = !c->blocked;
        epoll_ctl(poller, EPOLL_CTL_MOD, c->fd, &(struct epoll_event){EPOLLIN | (c->blocked ? EPOLLOUT : 0), {c}});
    }
}

static int bucket_of(u64 ns) {
    int shift = ns < STEPS ? 0 : 63 - __builtin_clzll(ns) - STEP_BITS;
    return shift * STEPS + (ns >> shift);
}

static double middle_of(int bucket) {
    int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return (bucket - shift * STEPS + 0.5) * (1ULL << shift);
}

static void take_response(struct worker *w, struct connection *c, const unsigned char *at, u64 time) {
    unsigned status = get32(at + 4) & 0xffff, size = get32(at + 8);
    if (c->answered == c->sent || get32(at + 12) != (unsigned)c->answered) fail("a response is out of order");
    if (getting && status == NOT_FOUND)
        w->misses++;
    else if (status)
        fail("the server answered with error %#x: %.*s", status, size < 100 ? size : 100, at + HEADER);
    else if (getting && size != 4 + value)
        fail("a value has %u bytes, not %ld; load the keys with the same -v", size - 4, value);
    // An answer after the end is no throughput. Its latency counts, or the slowest would be left out.
    u64 ns = time - c->sent_at[c->answered++ % pipeline];
    w->in_time += loading || time <= deadline;
    w->answered++, w->pending--, w->total_ns += ns, w->histogram[bucket_of(ns)]++;
    if (ns > w->max_ns) w->max_ns = ns;
}

static void receive(struct worker *w, struct connection *c) {
    do {
        size_t moved = transfer(c, false, c->in + c->received, ROOM + value - c->received), at = 0;
        if (!moved) return;
        c->received += moved;
        for (u64 time = now(); c->received - at >= HEADER;) {
            size_t size = HEADER + (size_t)get32(c->in + at + 8);
            if (c->in[at] != 0x81 || size > (size_t)(ROOM + value)) fail("a response is malformed or too long");
            if (c->received - at < size) break;
            take_response(w, c, c->in + at, time);
            at += size;
        }
        memmove(c->in, c->in + at, c->received -= at);
    } while (c->tls && SSL_has_pending(c->tls));  // epoll cannot see what OpenSSL has read ahead
}

static void *work(void *argument) {
    struct worker *w = argument;
    struct connection *all = allocate(connections, sizeof *all);
    int poller = epoll_create1(0);
    for (struct connection *c = all; c < all + connections; c++) {
        open_connection(c);
        // One exchange shows that the server has accepted it, before the clock starts.
        read_counters(c, &(u64){0}, &(u64){0});
        c->in = allocate(1, ROOM + value), c->out = allocate(pipeline, request_size);
        c->sent_at = allocate(pipeline, sizeof(u64));
        if (fcntl(c->fd, F_SETFL, O_NONBLOCK) ||
            epoll_ctl(poller, EPOLL_CTL_ADD, c->fd, &(struct epoll_event){EPOLLIN, {c}}))
            fail("cannot poll a connection: %m");
    }
    if (pthread_barrier_wait(&start)) deadline = now() + duration_ns;
    pthread_barrier_wait(&start);
    for (struct connection *c = all; c < all + connections; c++) send_more(w, c, poller, now());
    while (w->pending) {
        struct epoll_event events[64];
        int count = epoll_wait(poller, events, 64, PATIENCE_S * 1000);
        if (!count) fail("no answer in %d s", PATIENCE_S);
        for (int i = 0; i < count; i++) {
            if (events[i].events != EPOLLOUT) receive(w, events[i].data.ptr);
            send_more(w, events[i].data.ptr, poller, now());
        }
    }
    return NULL;
}

static double number(int option, double least, double most, bool whole) {
    char *end;
    double given = strtod(optarg, &end);
    if (end == optarg || *end || !(given >= least && given <= most) || (whole && given != (long)given))
        fail("-%c takes a %snumber from %.10g to %.10g, not '%s'", option, whole ? "whole " : "", least, most, optarg);
    return given;
}

static void trust(const char *authority) {
    if (!(context = SSL_CTX_new(TLS_client_method())) || !SSL_CTX_load_verify_locations(context, authority, NULL))
        fail("%s holds no certificate", authority);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM_set1_ip(SSL_CTX_get0_param(context), (unsigned char *)&server.sin_addr, 4);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(context, 1);
}

static void configure(int argc, char **argv) {
    const char *authority = NULL;
    int option;
    server.sin_port = htons(11211);
    while ((option = getopt(argc, argv, "p:t:c:d:k:v:s:a:")) != -1 && option != '?') {
        if (option == 'p') server.sin_port = htons(number(option, 1, 65535, true));
        if (option == 't') threads = number(option, 1, 1024, true);
        if (option == 'c') connections = number(option, 1, 10000, true);
        if (option == 'd') pipeline = number(option, 1, 1000, true);
        if (option == 'k') keys = number(option, 1, 1e9, true);
        if (option == 'v') value = number(option, 1, 1e6, true);
        if (option == 's') duration_ns = 1e9 * number(option, 0.01, 86400, false);
        if (option == 'a') authority = optarg;
    }
    const char *mode = option == -1 && argc - optind == 2 ? argv[optind] : "";
    getting = !strcmp(mode, "get"), loading = !strcmp(mode, "load");
    if (!(getting || loading || !strcmp(mode, "set")) || !inet_pton(AF_INET, argv[optind + 1], &server.sin_addr))
        fail("usage: mcload [-p PORT] [-t THREADS] [-c CONNECTIONS_PER_THREAD] [-d PIPELINE_DEPTH] [-k KEYS]\n"
             "  [-v VALUE_BYTES] [-s SECONDS] [-a CA_FILE_FOR_TLS] load|get|set IPV4_ADDRESS");
    request_size = HEADER + KEY + (getting ? 0 : 8 + value);
    if (authority) trust(authority);
}

static double percentile(const struct worker *all, double share) {
    int bucket = 0;
    for (u64 seen = all->histogram[0]; seen < share * all->answered;) seen += all->histogram[++bucket];
    return (middle_of(bucket) < all->max_ns ? middle_of(bucket) : all->max_ns) / 1e9;
}

static void report(const struct worker *all, u64 served) {
    printf("{\"requests\": %llu, \"server_requests\": %llu, \"errors\": 0", all->answered, served);
    if (!loading) printf(", \"rate\": %.9g", all->in_time * 1e9 / duration_ns);
    if (getting) printf(", \"hit_ratio\": %.9g", 100.0 * (all->answered - all->misses) / all->answered);
    printf(", \"latency\": {\"avg\": %.6g, \"p50\": %.6g, \"p99\": %.6g, \"p999\": %.6g, \"max\": %.6g}}\n",
           all->total_ns / 1e9 / all->answered, percentile(all, 0.5), percentile(all, 0.99), percentile(all, 0.999),
           all->max_ns / 1e9);
}

int main(int argc, char **argv) {
    configure(argc, argv);
    signal(SIGPIPE, SIG_IGN);
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files)) setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    struct connection control = {0};
    u64 requests[2] = {0}, misses[2] = {0};
    open_connection(&control);
    read_counters(&control, &requests[0], &misses[0]);

    struct worker *workers = allocate(threads + 1, sizeof *workers), *all = workers + threads;
    pthread_barrier_init(&start, NULL, threads);
    for (struct worker *w = workers; w < all; w++) {
        w->key = loading ? (u64)(w - workers) : 0x9e3779b97f4a7c15ULL * (w - workers + 1);
        if ((errno = pthread_create(&w->thread, NULL, work, w))) fail("cannot start a thread: %m");
    }
    for (struct worker *w = workers; w < all; w++) {
        pthread_join(w->thread, NULL);
        all->in_time += w->in_time, all->answered += w->answered, all->misses += w->misses;
        all->total_ns += w->total_ns;
        if (w->max_ns > all->max_ns) all->max_ns = w->max_ns;
        for (int i = 0; i < BUCKETS; i++) all->histogram[i] += w->histogram[i];
    }
    if (!all->in_time) fail("no request was answered in time; run for longer");

    read_counters(&control, &requests[1], &misses[1]);
    u64 served = requests[1] - requests[0], missed = misses[1] - misses[0];
    if (served != all->answered || missed != all->misses)
        fail("%llu answers with %llu misses, but the server counted %llu with %llu; is another client using it?",
             all->answered, all->misses, served, missed);
    report(all, served);
    return 0;
}
