#include "coordinator/status_file.h"

#include <string.h>

#include "base/fs.h"
#include "coordinator/api/status.h"
#include "store/run_paths.h"

#define RETRY_MS (5 * SECOND_MS)

struct status_file {
    struct event_loop *loop;
    struct loaded_run *run;
    char *text; /* what the host should publish, or NULL for nothing */
    int64_t publish_at_ms;
    bool is_publishing;
};

struct publish_job {
    struct status_file *file; /* not for the thread */
    const struct coordinator_host *host;
    char *text;
    bool try_again;
};

struct status_file *status_file_new(struct event_loop *loop, struct loaded_run *run)
{
    struct status_file *file = xmalloc(sizeof(*file));
    *file = (struct status_file){ loop, run, .publish_at_ms = NEVER_MS };
    return file;
}

void status_file_free(struct status_file *file)
{
    if (file)
        free(file->text);
    free(file);
}

static void set_text(struct status_file *file, const char *text)
{
    AUTO_FREE char *path = run_paths_path(file->run->dir, RUN_PATHS_STATUS);
    struct error err;
    if (file->run->host->ops->publish_status) {
        xstrset(&file->text, text);
        file->publish_at_ms = 0;
    } else if (!text || fs_replace(path, text, strlen(text), &err) < 0) {
        fs_discard(path);
    }
}

/* Reasons quote what tasks printed, and more people may read a ConfigMap than a Secret. */
static void drop_task_output(struct run_status *status)
{
    status->reason = NULL;
    status->disruptions.len = 0;
    status->service.problem = NULL;
    for (size_t i = 0; i < status->failures.len; i++)
        status->failures.items[i].reason = NULL;
}

void status_file_write(struct status_file *file)
{
    struct error err;
    AUTO(run_status_free) struct run_status status = { 0 };
    if (status_describe(file->run, event_loop_now_ms(file->loop), &status, &err) < 0)
        return;
    if (file->run->host->ops->publish_status && file->run->revision->spec->secrets.len > 0)
        drop_task_output(&status);
    AUTO_JSON json_t *json = json_fields_encode(&run_status_fields, &status);
    AUTO_FREE char *text = json_format(json);
    set_text(file, text);
}

void status_file_clear(struct status_file *file)
{
    AUTO_FREE char *key = loaded_run_redis_key(file->run);
    AUTO_JSON json_t *remainder = json_pack("{ss?}", "holding", key);
    AUTO_FREE char *text = key ? json_format(remainder) : NULL;
    set_text(file, text);
}

/* The file stays, as a sign that the folder has held a run. */
void status_file_clear_damaged(struct status_file *file)
{
    AUTO_FREE char *path = run_paths_path(file->run->dir, RUN_PATHS_STATUS);
    AUTO_JSON json_t *old = json_load_file(path, 0, NULL);
    AUTO_JSON json_t *remainder = json_pack("{ss?}", "holding", json_get_text(old, "holding"));
    AUTO_FREE char *text = json_format(remainder);
    set_text(file, text);
}

bool status_file_is_published(const struct status_file *file)
{
    return !file->is_publishing && file->publish_at_ms == NEVER_MS;
}

static void publish_in_thread(void *context)
{
    struct publish_job *job = context;
    struct error err;
    job->try_again =
        job->host->ops->publish_status(job->host, job->text, &err) < 0 && err.kind == ERR_TRANSIENT;
}

static void on_published(void *context)
{
    AUTO_FREE struct publish_job *job = context;
    struct status_file *file = job->file;
    file->is_publishing = false;
    if (job->try_again)
        file->publish_at_ms = MIN(file->publish_at_ms, event_loop_now_ms(file->loop) + RETRY_MS);
    free(job->text);
}

int64_t status_file_step(struct status_file *file, int64_t now_ms)
{
    if (file->is_publishing)
        return NEVER_MS;
    if (now_ms < file->publish_at_ms)
        return file->publish_at_ms;
    struct publish_job *job = xmalloc(sizeof(*job));
    *job = (struct publish_job){ file, .host = file->run->host };
    xstrset(&job->text, file->text);
    file->is_publishing = true;
    file->publish_at_ms = NEVER_MS;
    thread_pool_run(file->loop->threads, publish_in_thread, on_published, job);
    return NEVER_MS;
}
