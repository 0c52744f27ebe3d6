#include "cli/view/steering_text.h"

#include <ctype.h>

#include "coordinator/api_types/task_row.h"
#include "term/terminal.h"

struct groups {
    struct task_list changed;
    struct task_list ended_first; /* they were to be paused */
    struct task_list without_files;
    struct task_list without_checkpoint; /* but with the files that they wrote elsewhere */
};

static void groups_free(struct groups *groups)
{
    task_list_free(&groups->changed);
    task_list_free(&groups->ended_first);
    task_list_free(&groups->without_files);
    task_list_free(&groups->without_checkpoint);
}
DEFINE_AUTO_STRUCT(struct groups, groups_free)

static void add_row(struct groups *groups, enum task_command command, const struct task_row *row)
{
    if (command == COMMAND_PAUSE && task_state_has_ended(row->state)) {
        task_list_add(&groups->ended_first, row->task);
        return;
    }
    task_list_add(&groups->changed, row->task);
    if (command != COMMAND_CANCEL && row->attempts > 0 && !row->checkpoint)
        task_list_add(row->commit ? &groups->without_checkpoint : &groups->without_files,
                      row->task);
}

/* Adds the tasks, and then the words that fit their number. */
static void add_sentence(struct buf *out, const struct task_list *tasks, const char *of_one,
                         const char *of_many)
{
    if (tasks->len == 0)
        return;
    size_t start = out->len;
    task_list_describe(tasks, out);
    out->data[start] = (char)toupper(out->data[start]);
    buf_addf(out, " %s.\n", tasks->len == 1 ? of_one : of_many);
}

static void add_change(struct buf *out, const char *run, enum task_command command,
                       const struct task_list *tasks)
{
    terminal_add(out, STYLE_BOLD, "%s", run);
    buf_addf(out, ": %s ", task_command_participle(command));
    task_list_describe(tasks, out);
    if (!task_command_restarts(command)) {
        terminal_add(out, STYLE_PLAIN, ". `drover %s %s ",
                     command == COMMAND_PAUSE ? "resume" : "retry", run);
        task_list_add_word(tasks, out);
        buf_addf(out, "` lets %s go on", tasks->len == 1 ? "it" : "them");
    }
    buf_adds(out, ".\n");
}

void steering_text_print(const char *run, enum task_command command,
                         const struct steer_outcome *outcome)
{
    AUTO(groups_free) struct groups groups = { 0 };
    for (size_t i = 0; i < json_array_size(outcome->rows); i++) {
        struct task_row row = task_row_decode(json_array_get(outcome->rows, i));
        add_row(&groups, command, &row);
    }
    AUTO(buf_free) struct buf text = { 0 };
    if (groups.changed.len > 0)
        add_change(&text, run, command, &groups.changed);
    add_sentence(&text, &groups.ended_first, "ended before it could be paused",
                 "ended before they could be paused");
    add_sentence(&text, &groups.without_files, "has no checkpoint, so it will start over",
                 "have no checkpoints, so they will start over");
    add_sentence(&text, &groups.without_checkpoint,
                 "saved nothing in ${checkpoint_dir}, so it will start over unless the script "
                 "resumes from the other files that it wrote",
                 "saved nothing in ${checkpoint_dir}, so they will start over unless the script "
                 "resumes from the other files that they wrote");
    terminal_write(stderr, &text);
}
