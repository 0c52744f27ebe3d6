/* A real agent in a child process, for which the test plays the coordinator. */
#pragma once

#include "../scratch.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agent/agent.h"
#include "agent/usage/oom.h"
#include "base/clock.h"
#include "base/socket.h"
#include "wire/connection.h"

#define DEADLINE_MS (60 * SECOND_MS)

struct rig {
    char *address;
    int listener;
    pid_t agent;
    struct connection connection;
    struct buf output; /* of all attempts */
};

static inline int accept_soon(int listener)
{
    assert_int_equal(poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, DEADLINE_MS), 1);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    socket_set_blocking(fd, DEADLINE_MS);
    return fd;
}

static inline uint16_t port_of(int fd)
{
    struct sockaddr_in6 address = { 0 };
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
    return ntohs(address.sin6_port);
}

static inline int connect_to(uint16_t port)
{
    AUTO_FREE char *address = xasprintf("127.0.0.1:%d", port);
    int fd = -1;
    assert_ok(socket_connect(address, &fd, &err));
    return fd;
}

static inline void wait_for_file(const char *path)
{
    for (int64_t end_ms = clock_steady_ms() + DEADLINE_MS; access(path, F_OK) < 0;
         clock_sleep_ms(5))
        assert_true(clock_steady_ms() < end_ms);
}

/* Passes over messages of other types. The result is valid until the next call. */
static inline const struct message *rig_expect(struct rig *rig, enum message_type type)
{
    const struct message *message = &rig->connection.message;
    int64_t end_ms = clock_steady_ms() + DEADLINE_MS;
    do {
        assert_true(clock_steady_ms() < end_ms);
        assert_ok(connection_receive(&rig->connection, &err));
        if (message->type == MESSAGE_OUTPUT)
            buf_add(&rig->output, message->output.data.data, message->output.data.len);
    } while (message->type != type);
    return message;
}

static inline void rig_send(struct rig *rig, struct message message)
{
    assert_ok(connection_send(&rig->connection, &message, &err));
}

/* Takes the agent's next connection, and answers its hello. */
static inline const struct hello *rig_greet(struct rig *rig)
{
    connection_close(&rig->connection);
    if (rig->listener < 0)
        assert_ok(socket_listen(rig->address, &rig->listener, &err));
    connection_adopt(&rig->connection, accept_soon(rig->listener));
    const struct hello *hello = &rig_expect(rig, MESSAGE_HELLO)->hello;
    rig_send(rig, (struct message){ .type = MESSAGE_HEARTBEAT });
    return hello;
}

/* The coordinator is away until the next rig_greet(). */
static inline void rig_vanish(struct rig *rig)
{
    fd_close(&rig->listener);
    connection_close(&rig->connection);
}

/* Worker 0 is called "pod". Start it before opening anything that the agent should not inherit. */
static inline struct rig rig_start(int64_t worker, int64_t patience_ms)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    AUTO_FREE char *work_dir = xasprintf("%s/work", folder);
    struct rig rig = { xasprintf("%s/socket", folder), -1, fork(),
                       .connection = CONNECTION_CLOSED };
    if (rig.agent == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        struct agent_config config = { rig.address,
                                       work_dir,
                                       "",
                                       worker ? "" : "pod",
                                       worker,
                                       patience_ms,
                                       .oom = oom_tracker_new() };
        struct error err;
        _exit(agent_run(&config, &err) < 0);
    }
    return rig;
}

/* Has the script run in the test's folder, as the first attempt of `task`. */
static inline void rig_assign(struct rig *rig, int64_t task, const char *script,
                              struct assignment rest)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "/bin/sh");
    strlist_add(&argv, "-c");
    strlist_add(&argv, script);
    rest.id = (struct attempt_id){ task, 1 };
    rest.argv = argv;
    rest.folder = folder;
    rig_send(rig, (struct message){ .type = MESSAGE_ASSIGN, .assign = rest });
}

static inline void rig_cancel(struct rig *rig, int64_t task, int64_t grace_ms, bool keep_output)
{
    rig_send(rig, (struct message){ .type = MESSAGE_CANCEL,
                                    .cancel = { { task, 1 }, grace_ms, keep_output } });
}

/* Waits for the agent to exit by itself. */
static inline void rig_finish(struct rig *rig)
{
    int status = 0;
    for (int64_t end_ms = clock_steady_ms() + DEADLINE_MS; !waitpid(rig->agent, &status, WNOHANG);
         clock_sleep_ms(5))
        assert_true(clock_steady_ms() < end_ms);
    assert_true(WIFEXITED(status));
    rig_vanish(rig);
    buf_free(&rig->output);
    free(rig->address);
}

static inline void rig_retire(struct rig *rig)
{
    rig_send(rig, (struct message){ .type = MESSAGE_RETIRE });
    rig_finish(rig);
}
