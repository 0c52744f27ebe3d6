#include "cli/view/stall_text.h"

#include <inttypes.h>
#include <math.h>

#include "cli/view/task_text.h"
#include "cli/view/time_text.h"

/* Lists the stalled tasks that are not in `except`, and returns for how long all of them have been
 * so. */
static double list_stalled(const struct run_status *status, const struct task_list *except,
                           struct task_list *out)
{
    double least_seconds = NAN;
    for (size_t i = 0; i < status->running.len; i++) {
        const struct running_task *task = &status->running.items[i];
        if (isnan(task->stalled_seconds) || task_list_has(except, task->task))
            continue;
        task_list_add(out, task->task);
        least_seconds = fmin(least_seconds, task->stalled_seconds);
    }
    if (isnan(status->finish.stalled_seconds) || task_list_has(except, FINISH_TASK))
        return least_seconds;
    task_list_add(out, FINISH_TASK);
    return status->finish.stalled_seconds;
}

static void add_notes_except(struct text_table *table, const char *label,
                             const struct run_status *status, const struct task_list *except)
{
    AUTO(task_list_free) struct task_list tasks = { 0 };
    double seconds = list_stalled(status, except, &tasks);
    if (tasks.len == 0)
        return;
    struct buf cell = { 0 };
    int64_t first = tasks.ids[0];
    if (first < FIRST_TASK) /* `prepare` and `finish` run alone. */
        task_text_add_name(&cell, status, first);
    else
        task_list_describe(&tasks, &cell);
    buf_addf(&cell, " %s stalled: no output, CPU or GPU use for ", tasks.len == 1 ? "has" : "have");
    time_text_add_duration(&cell, floor(seconds));
    text_table_take_note(table, STYLE_YELLOW, label, &cell);

    terminal_add(&cell, STYLE_PLAIN,
                 "`drover exec %s %s`, then `ps x` or `py-spy dump -p $DROVER_TASK_PID`",
                 status->name, task_word(first).text);
    text_table_take_note(table, STYLE_DIM, "look", &cell);
    if (first < FIRST_TASK || status->kind == SPEC_JOB)
        terminal_add(&cell, STYLE_PLAIN, "`drover stop %s`", status->name);
    else
        terminal_add(&cell, STYLE_PLAIN, "`drover cancel %s %" PRId64 "`", status->name, first);
    text_table_take_note(table, STYLE_DIM, "end it", &cell);
}

void stall_text_add_notes(struct text_table *table, const char *label,
                          const struct run_status *status)
{
    add_notes_except(table, label, status, &(struct task_list){ 0 });
}

void stall_text_add_news(struct buf *lines, const struct run_status *status,
                         struct task_list *known)
{
    AUTO(text_table_free) struct text_table notes = { 0 };
    add_notes_except(&notes, "warning", status, known);
    text_table_render(&notes, 0, 0, lines);
    task_list_free(known);
    list_stalled(status, &(struct task_list){ 0 }, known);
}
