#include "platform/volume_session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/fs.h"
#include "base/socket.h"
#include "base/thread.h"
#include "platform/kubernetes/names.h"
#include "platform/kubernetes/provision/helper_pod.h"
#include "wire/transfer.h"
#include "wire/volume_helper.h"

#define TICK_MS 100

struct effort {
    const struct volume_session *visit;
    struct channel *channel;
    int done_fd;
    int result;
    struct error *err;
};

static void *work_in_thread(void *context)
{
    struct effort *effort = context;
    const struct volume_session *visit = effort->visit;
    struct message volume_op = { .type = MESSAGE_VOLUME_OP, .volume_op = visit->volume_op };
    effort->result = channel_send(effort->channel, &volume_op, effort->err) < 0
                         ? -1
                         : visit->work(visit->context, effort->channel, effort->err);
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

static int do_work(const struct volume_session *visit, struct channel *channel, struct error *err)
{
    AUTO_FD int done_fd = eventfd(0, EFD_CLOEXEC);
    struct effort effort = { visit, channel, done_fd, .err = err };
    pthread_t thread;
    if (done_fd < 0)
        return error_errno(err, errno, "make a descriptor");
    socket_set_blocking(channel->fd, TRANSFER_TIMEOUT_MS);
    if (thread_start(&thread, work_in_thread, &effort, err) < 0)
        return -1;
    struct error cut;
    bool is_cut = await_work(visit, done_fd, &cut) < 0;
    shutdown(channel->fd, SHUT_RDWR);
    pthread_join(thread, NULL);
    return is_cut ? error_set(err, cut.kind, "%s", cut.message) : effort.result;
}

struct local_volume_helper {
    struct channel channel;
    const char *top;
};

static void *serve_in_thread(void *context)
{
    struct local_volume_helper *volume_helper = context;
    volume_helper_serve(&volume_helper->channel, volume_helper->top);
    channel_close(&volume_helper->channel);
    return NULL;
}

static int visit_folder(const struct volume_session *visit, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, errno, "make a socket");
    AUTO(channel_close) struct channel channel = { .fd = ends[0] };
    struct local_volume_helper volume_helper = { { .fd = ends[1] }, visit->volume->local };
    pthread_t thread;
    if (thread_start(&thread, serve_in_thread, &volume_helper, err) < 0) {
        channel_close(&volume_helper.channel);
        return -1;
    }
    int result =
        channel_expect(&channel, MESSAGE_VERDICT, err) < 0 ? -1 : do_work(visit, &channel, err);
    channel_close(&channel);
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
    AUTO(channel_close) struct channel channel = CHANNEL_CLOSED;
    if (helper_pod_start(&pod, &channel, err) < 0)
        return -1;
    return do_work(visit, &channel, err) < 0 ? name_volume(visit->volume, err) : 0;
}
