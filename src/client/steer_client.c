#include "client/steer_client.h"

#include <inttypes.h>

#include "client/client_queries.h"
#include "client/steering_request.h"
#include "client/submit/run_request.h"

#define WATCH_MS SECOND_MS

static int send_command(struct client *client, enum task_command command,
                        const struct task_list *tasks, bool now, struct error *err)
{
    AUTO(buf_free) struct buf word = { 0 };
    task_list_add_word(tasks, &word);
    json_t *request = steering_request_new(client);
    json_object_update_new(request, json_pack("{ss ss sb}", "command", task_command_name(command),
                                              "tasks", word.data, "now", now));
    if (client_call_to_start(client, "steer", request, NULL, err) == 0)
        return 0;
    AUTO_FREE char *feature = xasprintf("%s single tasks", task_command_name(command));
    return steering_request_explain_failure(
        client, feature, "`stop`, `resume` and `retry` work on the whole run", err);
}

static bool runs_attempt(const struct run_status *status, const struct running_task *attempt)
{
    for (size_t i = 0; i < status->running.len; i++)
        if (status->running.items[i].task == attempt->task)
            return status->running.items[i].attempt == attempt->attempt;
    return false;
}

/* It waits for attempts and not for tasks, since somebody else may resume a task meanwhile. */
static int await_attempts(struct client *client, const struct task_list *tasks, struct error *err)
{
    AUTO(run_status_free) struct run_status first = { 0 };
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    AUTO(wait_notice_end) struct wait_notice notice = wait_notice_begin(client->handle->reporter);
    if (client_get_status(client, &first, err) < 0)
        return -1;
    for (size_t i = 0; i < first.running.len; i++) {
        const struct running_task *attempt = &first.running.items[i];
        while (task_list_has(tasks, attempt->task) &&
               runs_attempt(reply.status.json ? &reply.status : &first, attempt)) {
            wait_notice_update(&notice,
                               "task %" PRId64 " has got SIGTERM, and up to %" PRId64
                               " s to save its work",
                               attempt->task, STOP_GRACE_MS / SECOND_MS);
            if ((reply.orphaned && client_call_to_start(client, "recover", NULL, NULL, err) < 0) ||
                client_watch(client, WATCH_MS, CLIENT_NO_EVENTS, &reply, err) < 0)
                return -1;
        }
    }
    return 0;
}

int steer_client_run(struct client *client, enum task_command command,
                     const struct task_list *tasks, bool now, struct steer_outcome *out,
                     struct error *err)
{
    AUTO(task_list_free) struct task_list changed = { 0 };
    if (send_command(client, command, tasks, now, err) < 0)
        return -1;
    bool is_driven = json_get_bool(client->answer, "is_driven");
    bool is_released = json_get_bool(client->answer, "is_released");
    const char *word = json_get_text(client->answer, "tasks");
    if (task_list_parse(&changed, word ? word : "", err) < 0 ||
        (!task_command_restarts(command) && await_attempts(client, &changed, err) < 0))
        return -1;
    AUTO_JSON json_t *rows = json_array();
    for (size_t i = 0; i < changed.len; i++) {
        AUTO(task_row_free) struct task_row row = { 0 };
        if (client_get_task(client, changed.ids[i], &row, err) < 0)
            return -1;
        json_array_append(rows, row.json);
    }
    *out = (struct steer_outcome){ STEAL(rows), is_driven, is_released };
    return 0;
}

int steer_client_resume(struct client *client, struct error *err)
{
    AUTO(run_request_free) struct run_request current = { 0 };
    if (run_request_fetch(client, &current, err) < 0 ||
        client->handle->ops->refresh(client->handle, current.spec, err) < 0)
        return -1;
    return client_call_to_start(client, "resume", json_object(), NULL, err);
}

void steer_outcome_free(struct steer_outcome *outcome)
{
    json_decref(STEAL(outcome->rows));
}
