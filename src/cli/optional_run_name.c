#include "cli/optional_run_name.h"

#include <string.h>

#include "base/number.h"
#include "platform/run_handle.h"

static bool is_run_name(const char *word)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error ignored; /* Opening the run reports the same error. */
    return run_handle_list_names(true, &names, &ignored) == 0 && strlist_has(&names, word);
}

struct run_args optional_run_name_split(const struct command_line *line,
                                        bool (*is_arg)(const char *word))
{
    const char *first = command_line_arg(line, 0);
    if (line->args.len == 1 && is_arg(first) && !is_run_name(first))
        return (struct run_args){ .arg = first };
    return (struct run_args){ first, command_line_arg(line, 1) };
}

int optional_run_name_split_tasks(const struct command_line *line, const char **run,
                                  struct task_list *tasks, struct error *err)
{
    const char *first = command_line_arg(line, 0);
    bool has_run = first && (!task_list_is_word(first) || is_run_name(first));
    for (size_t i = has_run; i < line->args.len; i++) {
        if (!strcmp(line->args.items[i], "finish"))
            return error_set(
                err, ERR_INVALID,
                "this takes only numbered tasks; `drover stop` ends finish, `drover "
                "resume` runs it again if it has failed, and `drover logs` has its output");
        if (task_list_parse(tasks, line->args.items[i], err) < 0)
            return -1;
    }
    *run = has_run ? first : NULL;
    return 0;
}

bool optional_run_name_is_number(const char *word)
{
    return number_parse_int(word, &(int64_t){ 0 });
}

static const char *without_hash(const char *word)
{
    return word + (*word == '#');
}

bool optional_run_name_is_task(const char *word)
{
    return optional_run_name_is_number(without_hash(word)) || !strcmp(word, "prepare") ||
           !strcmp(word, "finish");
}

int optional_run_name_parse_task(const char *name, const char *word, int64_t *task,
                                 struct error *err)
{
    if (!strcmp(word, "prepare"))
        *task = PREPARE_TASK;
    else if (!strcmp(word, "finish"))
        *task = FINISH_TASK;
    else
        return command_line_parse_number(name, without_hash(word), 0, INT64_MAX, task, err);
    return 0;
}

bool optional_run_name_is_path(const char *word)
{
    return *word == '.' || strchr(word, '/');
}
