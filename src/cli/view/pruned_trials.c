#include "cli/view/pruned_trials.h"

#include <inttypes.h>

#include "term/terminal.h"

#define TRIALS_TO_SEARCH 200

void pruned_trials_add_one(struct buf *out, int64_t task, const char *reason)
{
    terminal_add(out, STYLE_PLAIN, "task %" PRId64 "%s%s", task, reason ? ": " : "",
                 reason ? reason : "");
}

static void describe_if_pruned(void *texts, const struct task_row *row)
{
    if (row->state != TASK_PRUNED)
        return;
    struct buf text = { 0 };
    pruned_trials_add_one(&text, row->task, row->reason);
    strlist_push(texts, buf_steal(&text));
}

int pruned_trials_describe_latest(struct client *client, const struct run_status *status,
                                  size_t count, struct strlist *out, struct error *err)
{
    int64_t after = MAX(run_status_progress(status).ended - TRIALS_TO_SEARCH, FIRST_TASK - 1);
    if (status->tasks[TASK_PRUNED] > 0 &&
        client_each_task(client, after, describe_if_pruned, out, err) < 0)
        return -1;
    if (out->len > count)
        strlist_drop(out, out->len - count);
    return 0;
}
