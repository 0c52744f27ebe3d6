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
#define FIRST_BACKOFF_MS 200
#define MAX_BACKOFF_MS (15 * SECOND_MS)

/* A stream that lasts this long resets the backoff, however it ends. */
#define HEALTHY_MS (5 * SECOND_MS)

struct kube_watch {
    struct kube *kube;
    const struct kube_kind *kind;
    char *labels;
    char *fields;
    struct kube_watcher watcher;
    struct cancel stop;
    pthread_t thread;

    /* Only the watch's thread uses the fields below. */
    struct buf version; /* the resourceVersion to resume from; empty if a list must come first */
    int64_t opened_ms;  /* when the latest stream began; NEVER_MS if it did not */
    bool server_error;  /* the server ended the latest stream with an error */
    bool failing;
};

static struct kube_selector selector_of(const struct kube_watch *watch)
{
    return (struct kube_selector){ .labels = watch->labels, .fields = watch->fields };
}

static int relist(struct kube_watch *watch, struct error *err)
{
    AUTO_JSON json_t *objects = NULL;
    if (kube_list_pages(watch->kube, watch->kind, selector_of(watch), watch->stop, &objects,
                        &watch->version, err) < 0)
        return -1;
    watch->watcher.on_list(watch->watcher.context, objects);
    return 0;
}

static int handle_event(struct kube_watch *watch, const json_t *event, struct error *err)
{
    const char *type = json_get_text(event, "type");
    json_t *object = json_object_get(event, "object");
    const char *version = json_text_at(object, "metadata.resourceVersion");
    buf_free(&watch->version);
    if (text_equal(type, "ERROR") || !version) {
        int code = (int)json_get_int(object, "code");
        watch->server_error = code != HTTP_GONE;
        kube_status_error(&watch->kube->config, code ? code : 500, object, err);
        return -1;
    }
    buf_adds(&watch->version, version);
    if (!text_equal(type, "BOOKMARK")) {
        kube_strip_managed_fields(object);
        watch->watcher.on_change(watch->watcher.context, object, text_equal(type, "DELETED"));
    }
    return 0;
}

static int handle_line(struct kube_watch *watch, const char *line, size_t len, struct error *err)
{
    AUTO_JSON json_t *event = NULL;
    if (kube_parse_object(&watch->kube->config, line, len, &event, err) == 0)
        return handle_event(watch, event, err);
    buf_free(&watch->version);
    watch->server_error = true;
    return -1;
}

static int consume(void *context, struct buf *body, struct error *err)
{
    struct kube_watch *watch = context;
    watch->opened_ms = MIN(watch->opened_ms, clock_steady_ms());
    if (watch->failing)
        watch->watcher.on_error(watch->watcher.context, NULL);
    watch->failing = false;

    const char *start = buf_str(body);
    const char *line = start;
    for (const char *end; (end = memchr(line, '\n', body->len - (size_t)(line - start)));
         line = end + 1)
        if (end > line && handle_line(watch, line, (size_t)(end - line), err) < 0)
            return -1;
    if (line > start)
        buf_drop(body, (size_t)(line - start));
    return 0;
}

/* Reads one stream to its end. It fails only for errors that the watcher should be told of, since
 * it is routine for streams to be cut and for versions to expire. */
static int read_stream(struct kube_watch *watch, struct error *err)
{
    int64_t seconds = test_override_int("KUBE_WATCH_SECONDS", STREAM_SECONDS);
    AUTO_FREE char *timeout = xasprintf("%d", (int)seconds);
    AUTO(buf_free) struct buf path = { 0 };
    if (kube_path_add_collection(&path, watch->kind, kube_target(watch->kube)->namespace, err) < 0)
        return -1;
    kube_path_add_selector(&path, selector_of(watch));
    url_add_query(&path, "watch", "true");
    url_add_query(&path, "resourceVersion", buf_str(&watch->version));
    url_add_query(&path, "allowWatchBookmarks", "true");
    url_add_query(&path, "timeoutSeconds", timeout);

    const struct kube_stream stream = {
        .consume = consume,
        .context = watch,
        .idle_timeout_ms = seconds * SECOND_MS + kube_transport_timeout_ms(),
    };
    const struct kube_request request = {
        .method = "GET",
        .path = buf_str(&path),
        .stream = &stream,
        .cancel = watch->stop,
    };
    AUTO(kube_response_free) struct kube_response response = { 0 };
    watch->server_error = false;
    if (kube_request_send(watch->kube, kube_transport_send, &request, &response, err) == 0)
        return 0;
    /* A 504 says that the version is ahead of the server's, as after a restore from a backup. */
    if (response.status == HTTP_GONE || response.status == 504)
        buf_free(&watch->version);
    return response.status == HTTP_GONE || (response.status == 200 && !watch->server_error) ? 0
                                                                                            : -1;
}

static bool sleep_unless_stopped(const struct kube_watch *watch, int64_t duration_ms)
{
    struct error stopped;
    return thread_wait(-1, clock_steady_ms() + duration_ms, watch->stop, &stopped) == 0;
}

static void *watch_thread(void *argument)
{
    struct kube_watch *watch = argument;
    int64_t delay_ms = 0;
    while (sleep_unless_stopped(watch, delay_ms)) {
        struct error err;
        watch->opened_ms = NEVER_MS;
        bool failed =
            (watch->version.len == 0 && relist(watch, &err) < 0) || read_stream(watch, &err) < 0;
        if (failed && sleep_unless_stopped(watch, 0)) {
            watch->failing = true;
            watch->watcher.on_error(watch->watcher.context, &err);
        }
        bool healthy = watch->opened_ms <= clock_steady_ms() - HEALTHY_MS;
        delay_ms = healthy ? 0 : MIN(MAX(2 * delay_ms, FIRST_BACKOFF_MS), MAX_BACKOFF_MS);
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

int kube_watch_start(struct kube *kube, const struct kube_kind *kind, struct kube_selector selector,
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
    xstrset(&watch->labels, selector.labels);
    xstrset(&watch->fields, selector.fields);
    if (thread_start(&watch->thread, watch_thread, watch, err) < 0)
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
