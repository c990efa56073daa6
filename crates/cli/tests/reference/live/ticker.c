/*
 * ticker LABEL COUNT: emits COUNT events `ticker:tick`, on each CPU in turn. It then closes its
 * output, and ends when its input does.
 *
 * A program declares all its event classes as it starts, so `ticker:other` takes a second build,
 * with -DOTHER. LTTng-UST's macros read this file again for the classes: compile with `-I.`.
 */
#ifndef LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#define _GNU_SOURCE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROVIDER ticker
#define LTTNG_UST_TRACEPOINT_INCLUDE "ticker.c"
#include <lttng/tracepoint.h>
#endif

LTTNG_UST_TRACEPOINT_EVENT(ticker, tick,
    LTTNG_UST_TP_ARGS(const char *, label, int, index),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_string(label, label)
        lttng_ust_field_integer(int, index, index)))

#ifdef OTHER
LTTNG_UST_TRACEPOINT_EVENT(ticker, other,
    LTTNG_UST_TP_ARGS(const char *, label, int, index),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_float(double, half, index / 2.0)
        lttng_ust_field_sequence(uint8_t, bytes, label, size_t, strlen(label))))
#endif

#ifndef LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ
#include <lttng/tracepoint-event.h>

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* LTTng-UST also registers with the system's session daemon, and has no setting against it. */
int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    const struct sockaddr_un *local = address.__sockaddr_un__;
    if (local->sun_family == AF_UNIX && strstr(local->sun_path, "/run/lttng/")) {
        errno = ENOENT;
        return -1;
    }
    return syscall(SYS_connect, socket, local, size);
}

static void move_to_next_cpu(const cpu_set_t *allowed)
{
    int cpu = sched_getcpu();
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, allowed));
    cpu_set_t next;
    CPU_ZERO(&next);
    CPU_SET(cpu, &next);
    sched_setaffinity(0, sizeof next, &next);
}

int main(int argc, char **argv)
{
    cpu_set_t allowed;
    if (argc != 3) {
        fputs("usage: ticker LABEL COUNT\n", stderr);
        return 2;
    }
    if (!lttng_ust_tracepoint_enabled(ticker, tick)) {
        fputs("no session records ticker:tick\n", stderr);
        return 1;
    }
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        perror("sched_getaffinity");
        return 1;
    }
    for (int index = 0; index < atoi(argv[2]); index++) {
        move_to_next_cpu(&allowed);
        lttng_ust_tracepoint(ticker, tick, argv[1], index);
#ifdef OTHER
        lttng_ust_tracepoint(ticker, other, argv[1], index);
#endif
        usleep(3000);
    }
    fclose(stdout);
    getchar();
    return 0;
}
#endif
