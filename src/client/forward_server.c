#include "client/forward_server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/socket.h"
#include "base/text.h"
#include "base/thread.h"
#include "client/client_queries.h"
#include "client/socket_splice.h"
#include "spec/workload_traits.h"
#include "term/terminal.h"

/* A connection takes up to four descriptors, of the usual 1024. Further clients wait. */
#define MAX_CONNECTIONS 200

#define ACCEPT_RETRY_MS 100

struct forwarder {
    struct forward_target target;
    sem_t free_slots;
    pthread_mutex_t lock;
    struct error last_failure; /* not printed again until a connection has worked */
};

struct accepted {
    struct forwarder *forwarder;
    int fd;
};

static int connect_to_target(const struct forwarder *forwarder, int *out, struct error *err)
{
    if (forwarder->target.tunnel)
        return forwarder->target.tunnel->connect(forwarder->target.tunnel, out, err);
    AUTO_FREE char *address = xasprintf(FORWARD_SERVER_ADDRESS ":%d", forwarder->target.port);
    return socket_connect(address, out, err);
}

static void report_outcome(struct forwarder *forwarder, const struct error *failure)
{
    pthread_mutex_lock(&forwarder->lock);
    if (failure && !text_equal(failure->message, forwarder->last_failure.message))
        terminal_print_notice(STYLE_YELLOW, "warning: ", "a connection was dropped: %s",
                              failure->message);
    forwarder->last_failure = failure ? *failure : (struct error){ 0 };
    pthread_mutex_unlock(&forwarder->lock);
}

static void *relay_connection(void *argument)
{
    AUTO_FREE struct accepted *accepted = argument;
    struct forwarder *forwarder = accepted->forwarder;
    AUTO_FD int client = accepted->fd;
    AUTO_FD int server = -1;
    struct error err;
    bool failed = connect_to_target(forwarder, &server, &err) < 0;
    report_outcome(forwarder, failed ? &err : NULL);
    if (!failed)
        socket_splice_run(client, server, !forwarder->target.tunnel);
    sem_post(&forwarder->free_slots);
    return NULL;
}

static int accept_connection(struct forwarder *forwarder, int listener, struct error *err)
{
    poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, -1);
    AUTO_FD int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "accept it");
    AUTO_FREE struct accepted *accepted = xmalloc(sizeof(*accepted));
    *accepted = (struct accepted){ forwarder, fd };
    pthread_t thread;
    if (thread_start(&thread, relay_connection, accepted, err) < 0)
        return -1;
    pthread_detach(thread);
    accepted = NULL; /* the thread now owns this and the descriptor */
    fd = -1;
    return 0;
}

_Noreturn void forward_server_run(struct forward_target target, int listener)
{
    struct forwarder *forwarder =
        &(struct forwarder){ .target = target, .lock = PTHREAD_MUTEX_INITIALIZER };
    sem_init(&forwarder->free_slots, 0, MAX_CONNECTIONS);
    for (struct error err;;) {
        if (sem_wait(&forwarder->free_slots) < 0 ||
            accept_connection(forwarder, listener, &err) == 0)
            continue;
        report_outcome(forwarder, &err);
        sem_post(&forwarder->free_slots);
        clock_sleep_ms(ACCEPT_RETRY_MS);
    }
}

int forward_server_listen(int *port, int *out, struct error *err)
{
    AUTO_FREE char *text = xasprintf(FORWARD_SERVER_ADDRESS ":%d", *port);
    struct sockaddr_in address = { 0 };
    socklen_t len = sizeof(address);
    if (socket_listen(text, out, err) < 0)
        return error_set(err, ERR_INVALID, "%s; give another PORT, or 0 for any", err->message);
    if (getsockname(*out, (struct sockaddr *)&address, &len) < 0)
        return error_errno(err, errno, "find the port");
    *port = ntohs(address.sin_port);
    return 0;
}

int forward_server_find_target(struct client *client, struct forward_target *target,
                               struct error *err)
{
    struct run_handle *handle = client->handle;
    if (handle->ops->open_tunnel) {
        if (handle->ops->open_tunnel(handle, &target->tunnel, err) < 0)
            return -1;
        target->port = target->tunnel->port;
        return 0;
    }
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client_get_status(client, &status, err) < 0)
        return -1;
    if (!workload_of(status.kind)->serves_traffic)
        return error_set(err, ERR_INVALID, "%s is no service, since its file has no `serve`",
                         client->name);
    target->port = (int)status.service.port;
    if (!target->port || !run_status_is_active(&status))
        return error_set(err, ERR_CONFLICT, "%s is not running; `drover resume %s` starts it",
                         client->name, client->name);
    client_disconnect(client);
    return 0;
}
