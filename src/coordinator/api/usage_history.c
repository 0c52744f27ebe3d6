#include "coordinator/api/usage_history.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/test_override.h"
#include "engine/resources/worker_usage.h"
#include "store/run_paths.h"

/* Samples grow rarer as a run gets older or has more workers, so a month of them takes a few
 * megabytes. */
#define MIN_INTERVAL_MS (2 * SECOND_MS)
#define SAMPLES_PER_CHART 500
#define WORKERS_AT_FULL_RATE 32

#define PAGE_BYTES ((size_t)(128 * KIB))

static json_t *list_workers(const struct engine *engine, int64_t now_ms)
{
    json_t *list = json_array();
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        struct usage usage = worker_usage_of(worker, now_ms);
        json_t *gpu = usage.gpu_percent == USAGE_UNKNOWN ? NULL : json_integer(usage.gpu_percent);
        double cores = usage.millicpus == USAGE_UNKNOWN ? NAN : (double)usage.millicpus / 1000;
        if (gpu || !isnan(cores))
            json_array_append_new(
                list, json_pack("[I o? o]", (json_int_t)worker->row.id, gpu, json_finite(cores)));
    }
    return list;
}

/* The newline comes first, so a line that a full disk cut short spoils no other. */
static bool append(const char *run_dir, const json_t *sample)
{
    AUTO(buf_free) struct buf line = { 0 };
    buf_addc(&line, '\n');
    json_add(&line, sample);
    AUTO_FREE char *path = run_paths_path(run_dir, RUN_PATHS_USAGE_HISTORY);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0660);
    return fd >= 0 && fd_write_all(fd, line.data, line.len);
}

void usage_history_step(struct usage_history *history, const struct loaded_run *run, int64_t now_ms)
{
    const struct engine *engine = &run->engine;
    if (!run->backend || now_ms < history->next_sample_ms)
        return;
    int64_t every_ms = MAX(test_override_int("SAMPLE_MS", MIN_INTERVAL_MS),
                           engine->run.elapsed_ms / SAMPLES_PER_CHART) *
                       (1 + (int64_t)engine->worker_count / WORKERS_AT_FULL_RATE);
    AUTO_JSON json_t *workers = list_workers(engine, now_ms);
    history->next_sample_ms = now_ms + every_ms / 8;
    if (json_array_size(workers) == 0)
        return;
    AUTO_JSON json_t *sample = json_pack("{sI sI sO}", "at_ms", (json_int_t)now_ms, "every_ms",
                                         (json_int_t)every_ms, "workers", workers);
    if (append(run->dir, sample))
        history->next_sample_ms = now_ms + every_ms;
}

/* Returns how much of the text it has used. */
static size_t parse_lines(const struct buf *text, bool is_truncated, json_t *samples)
{
    size_t used = 0;
    while (used < text->len) {
        const char *line = text->data + used;
        const char *end = memchr(line + 1, '\n', text->len - used - 1);
        if (!end && is_truncated && used > 0)
            break;
        size_t len = end ? (size_t)(end - line) : text->len - used;
        AUTO_JSON json_t *sample = json_loadb(line, len, 0, NULL);
        if (json_is_array(json_object_get(sample, "workers")))
            json_array_append(samples, sample);
        used += len;
    }
    return used;
}

int usage_history_read(struct loaded_run *run, struct api_call *call, struct error *err)
{
    (void)err;
    int64_t after = MAX(json_get_int(call->request, "after"), 0);
    AUTO(buf_free) struct buf text = { 0 };
    AUTO_FREE char *path = run_paths_path(run->dir, RUN_PATHS_USAGE_HISTORY);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : pread(fd, buf_reserve(&text, PAGE_BYTES), PAGE_BYTES, after);
    if (got > 0)
        buf_set_len(&text, (size_t)got);
    json_t *samples = json_array();
    after += (int64_t)parse_lines(&text, text.len == PAGE_BYTES, samples);
    json_object_update_new(call->answer,
                           json_pack("{so sI}", "readings", samples, "next", (json_int_t)after));
    return 0;
}
