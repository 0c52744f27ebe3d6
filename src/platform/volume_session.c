#include "platform/volume_session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/fs.h"
#include "base/thread.h"
#include "platform/kubernetes/names.h"
#include "platform/kubernetes/provision/helper_pod.h"
#include "wire/transfer.h"
#include "wire/volume_helper.h"

#define TICK_MS 100

struct effort {
    const struct volume_session *visit;
    struct connection *connection;
    int done_fd;
    int result;
    struct error *err;
};

static void *work_in_thread(void *context)
{
    struct effort *effort = context;
    const struct volume_session *visit = effort->visit;
    struct message volume_op = { .type = MESSAGE_VOLUME_OP, .volume_op = visit->volume_op };
    effort->result = connection_send(effort->connection, &volume_op, effort->err) < 0
                         ? -1
                         : visit->work(visit->context, effort->connection, effort->err);
    eventfd_write(effort->done_fd, 1);
    return NULL;
}

static int await_work(const struct volume_session *visit, int done_fd, struct error *err)
{
    struct pollfd events[] = { { done_fd, POLLIN, 0 }, { visit->interrupt_fd, POLLIN, 0 } };
    while (poll(events, ARRAY_LEN(events), TICK_MS) <= 0) {
        if (clock_steady_ms() > visit->deadline_ms)
            return error_set(err, ERR_SYSTEM, "it takes too long");
        if (visit->tick)
            visit->tick(visit->context);
    }
    return events[0].revents ? 0 : error_set(err, ERR_INTERRUPTED, "interrupted");
}

static int do_work(const struct volume_session *visit, struct connection *connection,
                   struct error *err)
{
    AUTO_FD int done_fd = eventfd(0, EFD_CLOEXEC);
    struct effort effort = { visit, connection, done_fd, .err = err };
    pthread_t thread;
    if (done_fd < 0)
        return error_errno(err, errno, "make a descriptor");
    connection_set_timeout(connection, TRANSFER_TIMEOUT_MS);
    if (thread_start(&thread, work_in_thread, &effort, err) < 0)
        return -1;
    struct error cut;
    bool is_cut = await_work(visit, done_fd, &cut) < 0;
    connection_interrupt(connection);
    pthread_join(thread, NULL);
    return is_cut ? error_set(err, cut.kind, "%s", cut.message) : effort.result;
}

struct local_volume_helper {
    struct connection connection;
    const char *top;
};

static void *serve_in_thread(void *context)
{
    struct local_volume_helper *volume_helper = context;
    volume_helper_serve(&volume_helper->connection, volume_helper->top);
    connection_close(&volume_helper->connection);
    return NULL;
}

static int visit_folder(const struct volume_session *visit, struct error *err)
{
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    int helper_fd;
    if (connection_open_pair(&connection, &helper_fd, err) < 0)
        return -1;
    struct local_volume_helper volume_helper = { connection_of(helper_fd), visit->volume->local };
    pthread_t thread;
    if (thread_start(&thread, serve_in_thread, &volume_helper, err) < 0) {
        connection_close(&volume_helper.connection);
        return -1;
    }
    int result = connection_expect(&connection, MESSAGE_REPLY, err) < 0
                     ? -1
                     : do_work(visit, &connection, err);
    connection_close(&connection);
    pthread_join(thread, NULL);
    return result;
}

/* The porter knows the volume only by where it is mounted. */
static int name_volume(const struct spec_volume *volume, struct error *err)
{
    const struct error told = *err;
    const char *at = strstr(told.message, POD_VOLUME_DIR "/");
    if (!at)
        return -1;
    return error_set(err, told.kind, "%.*s%s:%s", (int)(at - told.message), told.message,
                     volume->name, at + strlen(POD_VOLUME_DIR "/"));
}

int volume_session_run(const struct volume_session *visit, struct error *err)
{
    if (!visit->kube)
        return visit_folder(visit, err);
    AUTO(helper_pod_remove) struct helper_pod pod = { .visit = visit };
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    if (helper_pod_start(&pod, &connection, err) < 0)
        return -1;
    return do_work(visit, &connection, err) < 0 ? name_volume(visit->volume, err) : 0;
}
