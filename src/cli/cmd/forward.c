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
#include "cli/command.h"
#include "cli/run_args.h"
#include "client/client_queries.h"
#include "client/socket_splice.h"
#include "platform/service_tunnel.h"
#include "term/terminal.h"

#define LOOPBACK "127.0.0.1"

/* Each takes up to four descriptors, of the usual 1024. More wait their turn. */
#define MOST_CONNECTIONS 200

#define SHORTAGE_PAUSE_MS 100

/* Stands for a PORT that was left out. */
#define SERVICE_PORT (-1)

struct forward_options {
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_JSON(forward_options),
    CLI_ON(forward_options),
    CLI_END,
};

struct forwarder {
    struct service_tunnel *tunnel; /* NULL to relay to `port` on this machine */
    int port;
    sem_t room;
    pthread_mutex_t lock;
    struct error last_failure; /* which is not told again until a connection has worked */
};

struct caller {
    struct forwarder *forwarder;
    int fd;
};

static int reach_replica(const struct forwarder *forwarder, int *out, struct error *err)
{
    if (forwarder->tunnel)
        return forwarder->tunnel->connect(forwarder->tunnel, out, err);
    AUTO_FREE char *address = xasprintf(LOOPBACK ":%d", forwarder->port);
    return socket_connect(address, out, err);
}

static void note_outcome(struct forwarder *forwarder, const struct error *failure)
{
    pthread_mutex_lock(&forwarder->lock);
    if (failure && !text_equal(failure->message, forwarder->last_failure.message))
        terminal_say(STYLE_YELLOW, "warning: ", "a connection was dropped: %s", failure->message);
    forwarder->last_failure = failure ? *failure : (struct error){ 0 };
    pthread_mutex_unlock(&forwarder->lock);
}

static void *attend(void *argument)
{
    AUTO_FREE struct caller *caller = argument;
    struct forwarder *forwarder = caller->forwarder;
    AUTO_FD int client = caller->fd;
    AUTO_FD int server = -1;
    struct error err;
    bool failed = reach_replica(forwarder, &server, &err) < 0;
    note_outcome(forwarder, failed ? &err : NULL);
    if (!failed)
        socket_splice_carry(client, server, !forwarder->tunnel);
    sem_post(&forwarder->room);
    return NULL;
}

static int admit(struct forwarder *forwarder, int listener, struct error *err)
{
    poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, -1);
    AUTO_FD int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "accept it");
    AUTO_FREE struct caller *caller = xmalloc(sizeof(*caller));
    *caller = (struct caller){ forwarder, fd };
    pthread_t thread;
    if (thread_start(&thread, attend, caller, err) < 0)
        return -1;
    pthread_detach(thread);
    caller = NULL; /* the thread has these two now */
    fd = -1;
    return 0;
}

/* Only a signal ends it. */
static _Noreturn void serve(struct forwarder *forwarder, int listener)
{
    sem_init(&forwarder->room, 0, MOST_CONNECTIONS);
    for (struct error err;;) {
        if (sem_wait(&forwarder->room) < 0 || admit(forwarder, listener, &err) == 0)
            continue;
        note_outcome(forwarder, &err);
        sem_post(&forwarder->room);
        clock_sleep_ms(SHORTAGE_PAUSE_MS);
    }
}

/* A `*port` of 0 becomes one that is free. */
static int listen_on(int *port, int *out, struct error *err)
{
    AUTO_FREE char *text = xasprintf(LOOPBACK ":%d", *port);
    struct sockaddr_in address = { 0 };
    socklen_t len = sizeof(address);
    if (socket_listen(text, out, err) < 0)
        return error_set(err, ERR_INVALID, "%s; give another PORT, or 0 for any", err->message);
    if (getsockname(*out, (struct sockaddr *)&address, &len) < 0)
        return error_errno(err, errno, "find the port");
    *port = ntohs(address.sin_port);
    return 0;
}

static int find_service(struct client *client, struct forwarder *forwarder, struct error *err)
{
    struct run_handle *handle = client->handle;
    if (handle->ops->open_tunnel) {
        if (handle->ops->open_tunnel(handle, &forwarder->tunnel, err) < 0)
            return -1;
        forwarder->port = forwarder->tunnel->port;
        return 0;
    }
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client_get_status(client, &status, err) < 0)
        return -1;
    if (status.kind != SPEC_SERVICE)
        return error_set(err, ERR_INVALID, "%s is no service, since its file has no `serve`",
                         client->name);
    forwarder->port = (int)status.service.port;
    if (!forwarder->port || !run_status_is_active(&status))
        return error_set(err, ERR_CONFLICT, "%s is not running; `drover resume %s` starts it",
                         client->name, client->name);
    client_hang_up(client);
    return 0;
}

static void print_address(const struct forward_options *options, int port)
{
    AUTO_JSON json_t *where = json_pack("{ss si}", "address", LOOPBACK, "port", port);
    if (options->json)
        terminal_print_json(where);
    else
        printf(LOOPBACK ":%d\n", port);
    fflush(stdout);
}

static int forward(const struct command_line *line, struct error *err)
{
    const struct forward_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    struct forwarder forwarder = { .lock = PTHREAD_MUTEX_INITIALIZER };
    int64_t asked = SERVICE_PORT;
    struct run_args args = run_args_split(line, run_args_is_number);
    if ((args.arg && command_line_parse_number("PORT", args.arg, 0, UINT16_MAX, &asked, err) < 0) ||
        client_open(args.run, options->on, &client, err) < 0 ||
        find_service(client, &forwarder, err) < 0)
        return -1;
    AUTO(service_tunnel_close) struct service_tunnel *tunnel = forwarder.tunnel;
    int port = asked == SERVICE_PORT ? forwarder.port : (int)asked;
    if (!tunnel && port == forwarder.port) {
        print_address(options, port);
        return 0;
    }

    AUTO_FD int listener = -1;
    if (listen_on(&port, &listener, err) < 0) {
        port = 0;
        if (asked != SERVICE_PORT || listen_on(&port, &listener, err) < 0)
            return -1;
    }
    print_address(options, port);
    terminal_say(STYLE_PLAIN, "", "Forwarding to %s until Ctrl-C.", client->name);
    serve(&forwarder, listener);
}

const struct command forward_command = {
    .name = "forward",
    .args = "[RUN] [PORT]",
    .max_args = 2,
    .summary = "reach a service from this machine",
    .details = "Listens on 127.0.0.1, prints the address, and spreads connections over the\n"
               "service's ready replicas until Ctrl-C. It follows them as they scale and roll.\n"
               "Without PORT it takes the service's own if it can, and otherwise any free one,\n"
               "as it does for 0.\n"
               "\n"
               "A local service listens here already, so its address is printed and that is all,\n"
               "unless PORT is another.\n",
    .options = option_table,
    .options_size = sizeof(struct forward_options),
    .run = forward,
};
