#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/optional_run_name.h"
#include "cli/view/metric_source_text.h"
#include "cli/view/task_text.h"
#include "client/pull/pull.h"
#include "client/pull/pull_code.h"
#include "client/results/ranking.h"
#include "term/terminal.h"

struct pull_options {
    struct pull_request request;
    const char *task;
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG(0, "best", pull_options, request.best,
             "fetch only the best trial with its repeats, or the Pareto front"),
    CLI_TEXT("task", "TASK", pull_options, task,
             "fetch only this task: a number, `prepare` or `finish`"),
    CLI_FLAG(0, "checkpoints", pull_options, request.checkpoints,
             "also fetch the last checkpoint, into DIR/TASK/checkpoint/"),
    CLI_FLAG(0, "code", pull_options, request.code, "fetch the stored code, into DIR/code/"),
    CLI_FLAG(0, "merge", pull_options, request.merge, "put all outputs directly into DIR"),
    CLI_FLAG(0, "overwrite", pull_options, request.overwrite, "delete conflicting files first"),
    CLI_JSON(pull_options),
    CLI_ON(pull_options),
    CLI_END,
};

static json_t *path_of(const struct pull *pull, const char *root)
{
    AUTO_FREE char *path = xasprintf("%s%s%s", pull->dir, *root ? "/" : "", root);
    return json_text(path);
}

/* Returns the array that --json prints: one entry for each task, or one for the code. */
static json_t *describe_pulled(const struct pull *pull)
{
    if (pull->request->code)
        return json_pack("[{so? sI so}]", "task",
                         pull->task.json ? task_id_to_json(pull->task.task) : NULL, "revision",
                         (json_int_t)pull->revision, "path",
                         path_of(pull, pull->downloads.items[0].root));
    json_t *pulled = json_array();
    json_t *entry = NULL;
    for (size_t i = 0; i < pull->downloads.len; i++) {
        const struct download *download = &pull->downloads.items[i];
        int64_t task = download->folder.task;
        if (i == 0 || download[-1].folder.task != task) {
            entry = json_pack("{so so}", "task", task_id_to_json(task), "path",
                              path_of(pull, pull->request->merge ? "" : task_word(task).text));
            json_array_append_new(pulled, entry);
        }
        if (download->folder.kind == FOLDER_CHECKPOINT)
            json_object_set_new(entry, "checkpoint", path_of(pull, download->root));
    }
    return pulled;
}

static void print_pulled(const struct pull *pull, bool as_json)
{
    AUTO_JSON json_t *pulled = describe_pulled(pull);
    if (as_json) {
        terminal_print_json(pulled);
        return;
    }
    size_t count = json_array_size(pulled);
    AUTO(buf_free) struct buf paths = { 0 };
    for (size_t i = 0; i < (pull->request->merge ? MIN(count, 1) : count); i++) {
        terminal_add(&paths, STYLE_PLAIN, "%s", json_get_text(json_array_get(pulled, i), "path"));
        buf_addc(&paths, '\n');
    }
    terminal_write(stdout, &paths);
}

static void warn_of_no_result(const struct task_row *task)
{
    const char *reason = task->reason;
    bool is_unfinished = !task_state_has_ended(task->state);
    terminal_print_notice(
        STYLE_YELLOW, "warning: ",
        "these files are from attempt %" PRId64 " of %s, which did not succeed (%s%s)%s%s",
        task->output, task_label(task->task).text, is_unfinished ? "the task is now " : "",
        task->state_name, reason ? ": " : "", reason ? reason : "");
}

static void print_notes(const struct pull *pull, bool as_json)
{
    if (pull->request->code)
        pull_code_warn_of_links(&pull->downloads.items[0].tree);
    else if (pull->task.output && !pull_task_has_result(&pull->task))
        warn_of_no_result(&pull->task);
    else if (pull->task.task == FINISH_TASK && pull->task.output &&
             !pull_finish_is_current(&pull->status))
        terminal_print_notice(STYLE_YELLOW, "warning: ",
                              "finish made these files before the winner or its command changed");
    else if (pull->past_best > 0)
        terminal_print_notice(STYLE_YELLOW, "warning: ",
                              "the values of %" PRId64 " task%s are from a step before the last. "
                              "Unless the script keeps its best model, the saved one is the last; "
                              "`drover resume --set metric.summary=last` goes by those.",
                              pull->past_best, text_plural(pull->past_best));
    else if (pull->left_out > 0)
        terminal_print_notice(
            STYLE_PLAIN, "",
            "%" PRId64 " task%s that did not succeed %s files, which were left out; "
            "`drover pull %s --task %" PRId64 "` fetches %s.",
            pull->left_out, text_plural(pull->left_out), pull->left_out == 1 ? "has" : "have",
            pull->client->name, pull->first_left_out,
            pull->left_out == 1 ? "them" : "the first one's");
    else if (pull->downloads.len == 0 && !as_json)
        fputs("There is nothing to pull. Once a task has ended, its output is what it wrote to\n"
              "${output_dir}, what a trial wrote in its working folder, and what matches "
              "`outputs`.\n",
              stderr);
}

static int warn_of_an_earlier_best(const struct pull *pull, struct error *err)
{
    const struct task_row *task = &pull->task;
    double best_step = task->best_step;
    double last_step = task->last_step;
    if (pull->request->code || !pull_task_has_result(task) || !islessgreater(best_step, last_step))
        return 0;
    AUTO(ranking_free) struct ranking ranking = { 0 };
    AUTO(curves_reply_free) struct curves_reply metric = { 0 };
    if (ranking_open(pull->client, NULL, &ranking, err) < 0 ||
        ranking_describe_metric(&ranking, &metric, err) < 0)
        return -1;
    const char *step = metric_text_step_label(metric_text_step(&metric, &ranking.status));
    AUTO(buf_free) struct buf best = { 0 };
    AUTO(buf_free) struct buf last = { 0 };
    task_text_add_score(&best, &ranking.status, task->value);
    task_text_add_score(&last, &ranking.status, task->last_value);
    terminal_print_notice(STYLE_YELLOW, "warning: ",
                          "task %" PRId64
                          " was best at %s %.10g (%s), and not at its last, %s %.10g (%s). "
                          "Unless the script keeps its best model, the saved one is the last.",
                          task->task, step, best_step, buf_str(&best), step, last_step,
                          last.len ? last.data : "not finite");
    return 0;
}

static int check_options(const struct pull_request *options, const char *dir, struct error *err)
{
    if (options->best && options->task != PULL_ALL_TASKS)
        return error_set(err, ERR_INVALID, "give either --best or --task, not both");
    if (options->merge && options->checkpoints)
        return error_set(err, ERR_INVALID, "--merge is for outputs; pull --checkpoints without it");
    if (options->code && (options->checkpoints || options->merge))
        return error_set(err, ERR_INVALID, "--code fetches only the code; leave out --%s",
                         options->merge ? "merge" : "checkpoints");
    if (dir && !*dir)
        return error_set(err, ERR_INVALID, "DIR is empty; use . for the current folder");
    return 0;
}

static int pull(const struct command_line *line, struct error *err)
{
    const struct pull_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    struct run_args args = optional_run_name_split(line, optional_run_name_is_path);
    struct pull_request request = options->request;
    request.task = PULL_ALL_TASKS;
    if ((options->task &&
         optional_run_name_parse_task("--task", options->task, &request.task, err) < 0) ||
        check_options(&request, args.arg, err) < 0 ||
        client_open(args.run, options->on, &client, err) < 0)
        return -1;
    AUTO(pull_free)
    struct pull pull = { .request = &request,
                         .client = client,
                         .dir = args.arg ? args.arg : client->name };
    if (pull_run(&pull, err) < 0)
        return -1;
    print_pulled(&pull, options->json);
    print_notes(&pull, options->json);
    return warn_of_an_earlier_best(&pull, err);
}

const struct command pull_command = {
    .name = "pull",
    .args = "[RUN] [DIR]",
    .max_args = 2,
    .summary = "fetch the tasks' outputs, or the code",
    .details = "Copies the output of each task that succeeded or was pruned into `DIR/TASK/`,\n"
               "and prints those paths. --task can also fetch the files of a failed task. By\n"
               "default, DIR is named after the run, as in digits-1. If you give DIR without\n"
               "RUN, write it as a path, such as ./out. The output of `finish` goes into\n"
               "`DIR/finish/`.\n"
               "\n"
               "With --best or --task, it warns if the task's best step was not its last,\n"
               "because the saved model may come from the last step.\n"
               "\n"
               "An interrupted pull leaves only complete files, and continues when you repeat\n"
               "it. `pull` changes nothing if it would replace a file, or if DIR holds files of\n"
               "another run, attempt or checkpoint. --overwrite deletes only those files first.\n"
               "\n"
               "With --merge, all outputs go directly into DIR. If two tasks have a path in\n"
               "common that is not a folder, `pull` names both tasks and changes nothing.\n"
               "\n"
               "If an output already contains `checkpoint`, --checkpoints writes to\n"
               "`checkpoint.2` instead.\n"
               "\n"
               "--code fetches the code of the current revision instead of outputs. With --best\n"
               "or --task, it fetches the code that the task ran. Files that a local run linked\n"
               "rather than copied are fetched as links.\n",
    .options = option_table,
    .options_size = sizeof(struct pull_options),
    .run = pull,
};
