#include "client/pull/pull.h"

#include <inttypes.h>
#include <math.h>

#include "base/fs.h"
#include "base/text.h"
#include "client/pull/merge_conflict_check.h"
#include "client/pull/overwrite_check.h"
#include "client/pull/pull_code.h"
#include "spec/workload_traits.h"
#include "term/terminal.h"

#define CHECKPOINT_NAME "checkpoint"

/* Takes ownership of `root`. */
static void add_download(struct pull *pull, struct folder_id folder, char *root)
{
    if (pull->request->merge)
        *root = '\0';
    struct download download = { folder, .root = root };
    PUSH(pull->downloads.items, pull->downloads.len, download);
}

bool pull_task_has_result(const struct task_row *task)
{
    return task->state == TASK_SUCCEEDED || task->state == TASK_PRUNED;
}

static void choose_task(void *context, const struct task_row *task)
{
    struct pull *pull = context;
    int64_t id = task->task;
    struct folder_id output = { FOLDER_OUTPUT, id, task->output };
    struct folder_id checkpoint = { FOLDER_CHECKPOINT, id, task->checkpoint };
    if (output.number && (pull->task.json || pull_task_has_result(task)))
        add_download(pull, output, xstrdup(task_word(id).text));
    else if (output.number && pull->left_out++ == 0)
        pull->first_left_out = id;
    if (checkpoint.number && pull->request->checkpoints)
        add_download(pull, checkpoint, xasprintf("%s/" CHECKPOINT_NAME, task_word(id).text));
}

static void choose_if_on_front(void *context, const struct task_row *task)
{
    struct pull *pull = context;
    if (task->on_front != OPTIONAL_TRUE)
        return;
    choose_task(pull, task);
    pull->past_best += task->output && islessgreater(task->best_step, task->last_step);
}

static int find_best(const struct pull *pull, int64_t *id, struct error *err)
{
    *id = pull->status.best.task;
    if (*id)
        return 0;
    if (pull->status.require.missed > 0)
        return error_set(err, ERR_NOT_FOUND,
                         "%s has no best task, since none meets `require` (%s); use --task N",
                         pull->client->name, pull->status.require.condition);
    if (pull->status.repeats.present && pull->status.metric.present)
        return error_set(err, ERR_NOT_FOUND,
                         "%s has no best trial, since none has a score from all its repeats; use "
                         "--task N",
                         pull->client->name);
    return error_set(
        err, ERR_NOT_FOUND, "%s has no best task, since %s; use --task N", pull->client->name,
        pull->status.metric.present ? "none has succeeded" : "its file names no metric");
}

static int choose_other_repeats(struct pull *pull, struct error *err)
{
    const json_t *ids = pull->status.best.tasks;
    for (size_t i = 1; i < json_array_size(ids); i++) {
        AUTO(task_row_free) struct task_row task = { 0 };
        if (client_get_task(pull->client, json_integer_value(json_array_get(ids, i)), &task, err) <
            0)
            return -1;
        choose_task(pull, &task);
    }
    return 0;
}

bool pull_finish_is_current(const struct run_status *status)
{
    return text_equal(status->finish.state, "succeeded") && !status->finish.outdated;
}

/* A merge is of the tasks' outputs alone. */
static int choose_all(struct pull *pull, struct error *err)
{
    AUTO(task_row_free) struct task_row finish = { 0 };
    if (client_each_task(pull->client, FIRST_TASK - 1, choose_task, pull, err) < 0)
        return -1;
    if (pull->request->merge || !pull_finish_is_current(&pull->status))
        return 0;
    if (client_get_task(pull->client, FINISH_TASK, &finish, err) < 0)
        return -1;
    choose_task(pull, &finish);
    return 0;
}

static int choose_downloads(struct pull *pull, struct error *err)
{
    const struct pull_request *request = pull->request;
    struct client *client = pull->client;
    int64_t id = request->task;
    if (client_get_status(client, &pull->status, err) < 0)
        return -1;
    if (!workload_of(pull->status.kind)->runs_to_completion && !request->code)
        return error_set(err, ERR_INVALID,
                         "%s is a service, and replicas publish no files; `drover logs %s` shows "
                         "what they printed",
                         client->name, client->name);
    if (request->best && !request->code && pull->status.front.size > 0)
        return client_each_task(client, FIRST_TASK - 1, choose_if_on_front, pull, err);
    if ((request->best && find_best(pull, &id, err) < 0) ||
        (id != PULL_ALL_TASKS && client_get_task(client, id, &pull->task, err) < 0))
        return -1;
    const struct task_row *task = pull->task.json ? &pull->task : NULL;
    if (!request->code && !task)
        return choose_all(pull, err);
    if (!request->code) {
        choose_task(pull, task);
        return request->best ? choose_other_repeats(pull, err) : 0;
    }
    struct folder_id code;
    if (pull_code_choose(client, task, &pull->revision, &code, err) < 0)
        return -1;
    add_download(pull, code, xstrdup("code"));
    return 0;
}

/* Gives a checkpoint another folder if the task's output has an entry of the same name. In the
 * list, a task's checkpoint follows its output. */
static void rename_clashing_checkpoints(struct pull *pull)
{
    AUTO_FREE char *example = NULL;
    for (size_t i = 1; i < pull->downloads.len; i++) {
        const struct download *output = &pull->downloads.items[i - 1];
        struct download *checkpoint = &pull->downloads.items[i];
        if (output->folder.task != checkpoint->folder.task ||
            !tree_find(&output->tree, CHECKPOINT_NAME))
            continue;
        AUTO_FREE char *name = NULL;
        for (int number = 2; !name || tree_find(&output->tree, name); number++) {
            free(name);
            name = xasprintf(CHECKPOINT_NAME ".%d", number);
        }
        free(checkpoint->root);
        checkpoint->root = download_path(output, name);
        example = example ? example : xasprintf("%s/%s", pull->dir, checkpoint->root);
    }
    if (example)
        terminal_print_notice(STYLE_PLAIN, "",
                              "Where an output has its own " CHECKPOINT_NAME
                              ", the task's last checkpoint is beside it: %s",
                              example);
}

static int fetch(struct pull *pull, struct error *err)
{
    struct destination destination = { pull->dir, pull->client->name, pull->status.created,
                                       pull->request->overwrite };
    AUTO_FD int lock = -1;
    if (folder_download_listings(pull->client, &pull->downloads, err) < 0 ||
        (pull->request->merge && output_merge_check(&pull->downloads, err) < 0))
        return -1;
    rename_clashing_checkpoints(pull);
    if (destination_prepare(&destination, &pull->downloads, &lock, err) < 0)
        return -1;
    return folder_download_files(pull->client, &pull->downloads, pull->dir, err);
}

int pull_run(struct pull *pull, struct error *err)
{
    if (choose_downloads(pull, err) < 0)
        return -1;
    return pull->downloads.len > 0 ? fetch(pull, err) : 0;
}

void pull_free(struct pull *pull)
{

    run_status_free(&pull->status);
    downloads_free(&pull->downloads);
    task_row_free(&pull->task);
}
