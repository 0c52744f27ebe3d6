#include "cli/view/pruned_trials.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/view/task_text.h"

#define LATEST_TRIALS 200

void pruned_add(struct buf *out, const json_t *task)
{
    const char *reason = json_get_text(task, json_object_get(task, "reason") ? "reason" : "text");
    terminal_add(out, STYLE_PLAIN, "task %" PRId64 "%s%s", json_get_int(task, "task"),
                 reason ? ": " : "", reason ? reason : "");
}

static int keep_if_pruned(void *pruned, json_t *task, struct error *err)
{
    (void)err;
    if (text_equal(json_get_text(task, "state"), "pruned"))
        json_array_append(pruned, task);
    return 0;
}

int pruned_fetch_latest(struct client *client, const json_t *status, size_t count, json_t **out,
                        struct error *err)
{
    AUTO_JSON json_t *pruned = json_array();
    int64_t after = MAX(status_progress(status).ended - LATEST_TRIALS, PREPARE_TASK);
    if (status_count(status, "pruned") > 0 &&
        client_each_task(client, after, keep_if_pruned, pruned, err) < 0)
        return -1;
    while (json_array_size(pruned) > count)
        json_array_remove(pruned, 0);
    *out = STEAL(pruned);
    return 0;
}
