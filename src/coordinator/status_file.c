#include "coordinator/status_file.h"

#include <string.h>

#include "base/fs.h"
#include "coordinator/api/status.h"
#include "coordinator/feeds/redis_feed.h"
#include "base/thread_pool.h"
#include "store/run_paths.h"

#define RETRY_MS (5 * SECOND_MS)

struct publication {
    struct coordinator *coordinator; /* not for the thread */
    const struct coordinator_host *host;
    char *text;
    bool try_again;
};

static void set(struct coordinator *coordinator, const char *text)
{
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_SUMMARY);
    struct error err;
    if (coordinator->host->ops->publish_status) {
        xstrset(&coordinator->summary, text);
        coordinator->publish_at_ms = 0;
    } else if (!text || fs_replace(path, text, strlen(text), &err) < 0) {
        fs_discard(path);
    }
}

/* Reasons quote what tasks printed, and more people may read a ConfigMap than a Secret. */
static void drop_quotations(struct run_status *status)
{
    status->reason = NULL;
    status->disruptions.len = 0;
    status->service.problem = NULL;
    for (size_t i = 0; i < status->failures.len; i++)
        status->failures.items[i].reason = NULL;
}

void status_file_leave(struct coordinator *coordinator)
{
    struct error err;
    AUTO(run_status_free) struct run_status status = { 0 };
    if (status_describe(coordinator, &status, &err) < 0)
        return;
    if (coordinator->host->ops->publish_status && coordinator->revision->spec->secrets.len > 0)
        drop_quotations(&status);
    AUTO_JSON json_t *json = json_fields_encode(&run_status_fields, &status);
    AUTO_FREE char *text = json_format(json);
    set(coordinator, text);
}

void status_file_withdraw(struct coordinator *coordinator)
{
    AUTO_FREE char *key = redis_feed_holding(coordinator);
    AUTO_JSON json_t *mark = json_pack("{ss?}", "holding", key);
    AUTO_FREE char *text = key ? json_format(mark) : NULL;
    set(coordinator, text);
}

/* The file stays, as a sign that the folder has held a run. */
void status_file_withdraw_unloaded(struct coordinator *coordinator)
{
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_SUMMARY);
    AUTO_JSON json_t *old = json_load_file(path, 0, NULL);
    AUTO_JSON json_t *mark = json_pack("{ss?}", "holding", json_get_text(old, "holding"));
    AUTO_FREE char *text = json_format(mark);
    set(coordinator, text);
}

bool status_file_is_out(const struct coordinator *coordinator)
{
    return !coordinator->publishing && coordinator->publish_at_ms == NEVER_MS;
}

static void publish_in_thread(void *context)
{
    struct publication *publication = context;
    struct error err;
    publication->try_again =
        publication->host->ops->publish_status(publication->host, publication->text, &err) < 0 &&
        err.kind == ERR_TRANSIENT;
}

static void on_published(void *context)
{
    AUTO_FREE struct publication *publication = context;
    struct coordinator *coordinator = publication->coordinator;
    coordinator->publishing = false;
    if (publication->try_again)
        coordinator->publish_at_ms =
            MIN(coordinator->publish_at_ms, coordinator_now_ms(coordinator) + RETRY_MS);
    free(publication->text);
}

int64_t status_file_tend(struct coordinator *coordinator, int64_t now_ms)
{
    if (coordinator->publishing)
        return NEVER_MS;
    if (now_ms < coordinator->publish_at_ms)
        return coordinator->publish_at_ms;
    struct publication *publication = xmalloc(sizeof(*publication));
    *publication = (struct publication){ coordinator, .host = coordinator->host };
    xstrset(&publication->text, coordinator->summary);
    coordinator->publishing = true;
    coordinator->publish_at_ms = NEVER_MS;
    thread_pool_run(coordinator->offload, publish_in_thread, on_published, publication);
    return NEVER_MS;
}
