#include "model/ids.h"

#include <inttypes.h>
#include <stdio.h>

#define CHECKPOINTS_PER_ATTEMPT INT64_C(1000000000)

static struct task_label format_task(const char *prefix, int64_t task)
{
    struct task_label label = { "finish" };
    if (task != FINISH_TASK)
        snprintf(label.text, sizeof(label.text), "%s%" PRId64, prefix, task);
    return label;
}

struct task_label task_label(int64_t task)
{
    return format_task("task ", task);
}

struct task_label task_word(int64_t task)
{
    return format_task("", task);
}

bool attempt_id_equal(struct attempt_id a, struct attempt_id b)
{
    return a.task == b.task && a.number == b.number;
}

int64_t checkpoint_id(int64_t attempt, int64_t count)
{
    return attempt * CHECKPOINTS_PER_ATTEMPT + count;
}

int64_t checkpoint_attempt(int64_t id)
{
    return id / CHECKPOINTS_PER_ATTEMPT;
}
