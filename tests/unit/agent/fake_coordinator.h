/* A fake coordinator for tests, connected to a real agent in a child process. */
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

struct fake_coordinator {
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

/* Waits for a message of this type, skipping others. The result is valid until the next call. */
static inline const struct message *fake_expect(struct fake_coordinator *fake,
                                                enum message_type type)
{
    const struct message *message = &fake->connection.message;
    int64_t end_ms = clock_steady_ms() + DEADLINE_MS;
    do {
        assert_true(clock_steady_ms() < end_ms);
        assert_ok(connection_receive(&fake->connection, &err));
        if (message->type == MESSAGE_OUTPUT)
            buf_add(&fake->output, message->output.data.data, message->output.data.len);
    } while (message->type != type);
    return message;
}

static inline void fake_send(struct fake_coordinator *fake, struct message message)
{
    assert_ok(connection_send(&fake->connection, &message, &err));
}

/* Accepts the agent's next connection, and answers its hello. */
static inline const struct hello *fake_accept(struct fake_coordinator *fake)
{
    connection_close(&fake->connection);
    if (fake->listener < 0)
        assert_ok(socket_listen(fake->address, &fake->listener, &err));
    connection_adopt(&fake->connection, accept_soon(fake->listener));
    const struct hello *hello = &fake_expect(fake, MESSAGE_HELLO)->hello;
    fake_send(fake, (struct message){ .type = MESSAGE_HEARTBEAT });
    return hello;
}

/* The coordinator is away until the next fake_accept(). */
static inline void fake_disconnect(struct fake_coordinator *fake)
{
    fd_close(&fake->listener);
    connection_close(&fake->connection);
}

/* Starts the agent. Worker 0 has the handle "pod". Call this before opening anything that the
 * agent should not inherit. */
static inline struct fake_coordinator fake_start(int64_t worker, int64_t offline_timeout_ms)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    AUTO_FREE char *work_dir = xasprintf("%s/work", folder);
    struct fake_coordinator fake = { xasprintf("%s/socket", folder), -1, fork(),
                                     .connection = CONNECTION_CLOSED };
    if (fake.agent == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        struct agent_config config = { fake.address,
                                       work_dir,
                                       "",
                                       worker ? "" : "pod",
                                       worker,
                                       offline_timeout_ms,
                                       .oom = oom_tracker_new() };
        struct error err;
        _exit(agent_run(&config, &err) < 0);
    }
    return fake;
}

/* Assigns the script as the first attempt of `task`, to run in the test's folder. */
static inline void fake_assign(struct fake_coordinator *fake, int64_t task, const char *script,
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
    fake_send(fake, (struct message){ .type = MESSAGE_ASSIGN, .assign = rest });
}

static inline void fake_cancel(struct fake_coordinator *fake, int64_t task, int64_t grace_ms,
                               bool keep_output)
{
    fake_send(fake, (struct message){ .type = MESSAGE_CANCEL,
                                      .cancel = { { task, 1 }, grace_ms, keep_output } });
}

/* Waits for the agent to exit by itself. */
static inline void fake_finish(struct fake_coordinator *fake)
{
    int status = 0;
    for (int64_t end_ms = clock_steady_ms() + DEADLINE_MS; !waitpid(fake->agent, &status, WNOHANG);
         clock_sleep_ms(5))
        assert_true(clock_steady_ms() < end_ms);
    assert_true(WIFEXITED(status));
    fake_disconnect(fake);
    buf_free(&fake->output);
    free(fake->address);
}

static inline void fake_retire(struct fake_coordinator *fake)
{
    fake_send(fake, (struct message){ .type = MESSAGE_RETIRE });
    fake_finish(fake);
}
