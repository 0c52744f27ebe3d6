#include "platform/kubernetes/api/watch.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/api/list.h"
#include "platform/kubernetes/api/resource_path.h"

#define STREAM_SECONDS 300
#define FIRST_PAUSE_MS 200
#define LONGEST_PAUSE_MS (15 * SECOND_MS)

/* A stream that lasts this long shows that all is well, however it ends. */
#define HEALTHY_MS (5 * SECOND_MS)

struct kube_watch {
    struct kube *kube;
    const struct kube_kind *kind;
    char *labels;
    char *fields;
    struct kube_watcher watcher;
    struct cancel stop;
    pthread_t thread;

    /* The rest belongs to the thread. */
    struct buf version; /* to resume from; empty if a list must come first */
    int64_t opened_ms;  /* when the latest stream began; NEVER_MS if it did not */
    bool refused;       /* that stream ended in an error that the server sent */
    bool troubled;
};

static struct kube_filter filter_of(const struct kube_watch *watch)
{
    return (struct kube_filter){ .labels = watch->labels, .fields = watch->fields };
}

static int relist(struct kube_watch *watch, struct error *err)
{
    AUTO_JSON json_t *objects = NULL;
    if (list_fetch(watch->kube, watch->kind, filter_of(watch), watch->stop, &objects,
                   &watch->version, err) < 0)
        return -1;
    watch->watcher.on_list(watch->watcher.context, objects);
    return 0;
}

static int take_event(struct kube_watch *watch, const json_t *event, struct error *err)
{
    const char *type = json_get_text(event, "type");
    json_t *object = json_object_get(event, "object");
    const char *version = json_text_at(object, "metadata.resourceVersion");
    buf_free(&watch->version);
    if (text_equal(type, "ERROR") || !version) {
        int code = (int)json_get_int(object, "code");
        watch->refused = code != HTTP_GONE;
        api_explain(&watch->kube->access, code ? code : 500, object, err);
        return -1;
    }
    buf_adds(&watch->version, version);
    if (!text_equal(type, "BOOKMARK")) {
        api_trim(object);
        watch->watcher.on_change(watch->watcher.context, object, text_equal(type, "DELETED"));
    }
    return 0;
}

static int take_line(struct kube_watch *watch, const char *line, size_t len, struct error *err)
{
    AUTO_JSON json_t *event = NULL;
    if (api_parse(&watch->kube->access, line, len, &event, err) == 0)
        return take_event(watch, event, err);
    buf_free(&watch->version);
    watch->refused = true;
    return -1;
}

static int consume(void *context, struct buf *body, struct error *err)
{
    struct kube_watch *watch = context;
    watch->opened_ms = MIN(watch->opened_ms, clock_steady_ms());
    if (watch->troubled)
        watch->watcher.on_trouble(watch->watcher.context, NULL);
    watch->troubled = false;

    const char *start = buf_str(body);
    const char *line = start;
    for (const char *end; (end = memchr(line, '\n', body->len - (size_t)(line - start)));
         line = end + 1)
        if (end > line && take_line(watch, line, (size_t)(end - line), err) < 0)
            return -1;
    if (line > start)
        buf_drop(body, (size_t)(line - start));
    return 0;
}

/* Follows one stream to its end. It fails only for what the watcher should hear of: streams are
 * cut and versions expire as a matter of course. */
static int follow(struct kube_watch *watch, struct error *err)
{
    int64_t seconds = test_override_int("KUBE_WATCH_SECONDS", STREAM_SECONDS);
    AUTO_FREE char *timeout = xasprintf("%d", (int)seconds);
    AUTO(buf_free) struct buf path = { 0 };
    if (path_add_collection(&path, watch->kind, kube_place(watch->kube)->namespace, err) < 0)
        return -1;
    path_add_filter(&path, filter_of(watch));
    url_add_query(&path, "watch", "true");
    url_add_query(&path, "resourceVersion", buf_str(&watch->version));
    url_add_query(&path, "allowWatchBookmarks", "true");
    url_add_query(&path, "timeoutSeconds", timeout);

    const struct http_stream stream = {
        .consume = consume,
        .context = watch,
        .quiet_ms = seconds * SECOND_MS + http_patience_ms(),
    };
    const struct http_request request = {
        .method = "GET",
        .path = buf_str(&path),
        .stream = &stream,
        .cancel = watch->stop,
    };
    AUTO(http_reply_free) struct http_reply reply = { 0 };
    watch->refused = false;
    if (api_send(watch->kube, http_send, &request, &reply, err) == 0)
        return 0;
    /* A 504 says that the version is ahead of the server's, as after a restore from a backup. */
    if (reply.status == HTTP_GONE || reply.status == 504)
        buf_free(&watch->version);
    return reply.status == HTTP_GONE || (reply.status == 200 && !watch->refused) ? 0 : -1;
}

static bool sleep_unless_stopped(const struct kube_watch *watch, int64_t duration_ms)
{
    struct error stopped;
    return thread_wait(-1, clock_steady_ms() + duration_ms, watch->stop, &stopped) == 0;
}

static void *run(void *argument)
{
    struct kube_watch *watch = argument;
    int64_t pause_ms = 0;
    while (sleep_unless_stopped(watch, pause_ms)) {
        struct error err;
        watch->opened_ms = NEVER_MS;
        bool failed =
            (watch->version.len == 0 && relist(watch, &err) < 0) || follow(watch, &err) < 0;
        if (failed && sleep_unless_stopped(watch, 0)) {
            watch->troubled = true;
            watch->watcher.on_trouble(watch->watcher.context, &err);
        }
        bool healthy = watch->opened_ms <= clock_steady_ms() - HEALTHY_MS;
        pause_ms = healthy ? 0 : MIN(MAX(2 * pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    }
    return NULL;
}

static void watch_free(struct kube_watch *watch)
{
    fd_close(&watch->stop.fd);
    free(watch->labels);
    free(watch->fields);
    buf_free(&watch->version);
    free(watch);
}
DEFINE_AUTO(struct kube_watch, watch_free)

int kube_watch_start(struct kube *kube, const struct kube_kind *kind, struct kube_filter filter,
                     const struct kube_watcher *watcher, struct kube_watch **out, struct error *err)
{
    AUTO(watch_free) struct kube_watch *watch = xmalloc(sizeof(*watch));
    *watch = (struct kube_watch){
        .kube = kube,
        .kind = kind,
        .watcher = *watcher,
        .stop.fd = eventfd(0, EFD_CLOEXEC),
    };
    if (watch->stop.fd < 0)
        return error_errno(err, errno, "make an eventfd");
    xstrset(&watch->labels, filter.labels);
    xstrset(&watch->fields, filter.fields);
    if (thread_start(&watch->thread, run, watch, err) < 0)
        return -1;
    *out = STEAL(watch);
    return 0;
}

void kube_watch_stop(struct kube_watch *watch)
{
    if (!watch)
        return;
    eventfd_write(watch->stop.fd, 1);
    pthread_join(watch->thread, NULL);
    watch_free(watch);
}
