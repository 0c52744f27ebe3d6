/* The control calls that read a run, with their replies decoded into structs. */
#pragma once

#include "client/client.h"
#include "coordinator/api_types/status_reply.h"

/* Replaces `status`, which is zeroed or was filled before. */
MUST_CHECK int client_get_status(struct client *client, struct run_status *status,
                                 struct error *err);

/* Like client_get_status(), but gives the whole reply. It has no events. */
MUST_CHECK int client_get_status_reply(struct client *client, struct status_reply *reply,
                                       struct error *err);

#define CLIENT_NO_EVENTS (-1)

/* Waits at most `wait_ms` for a status that is newer than `reply`, and then replaces `reply`. A
 * zeroed one is older than any. The new reply has the events after the id `after_event`, unless
 * that is CLIENT_NO_EVENTS. Returns 1, or 0 if the handle's `interrupt_fd` ended the wait first. */
MUST_CHECK int client_watch(struct client *client, int64_t wait_ms, int64_t after_event,
                            struct status_reply *reply, struct error *err);

/* The row is valid only during the call; task_row_copy() keeps it. */
typedef void client_task_fn(void *context, const struct task_row *row);

/* Calls `visit` for each task with an id above `after`, in order. */
MUST_CHECK int client_each_task(struct client *client, int64_t after, client_task_fn *visit,
                                void *context, struct error *err);

/* Gives one task, for task_row_free(). Fails with ERR_NOT_FOUND if it has not been made. */
MUST_CHECK int client_get_task(struct client *client, int64_t id, struct task_row *out,
                               struct error *err);

/* These give values by another metric than the run's own. `metric` has the request's members that
 * choose it, as from ranking_request(). */
MUST_CHECK int client_each_task_by(struct client *client, json_t *metric, int64_t after,
                                   client_task_fn *visit, void *context, struct error *err);

/* Like client_each_task_by() for all tasks but `prepare`, except that a run with `repeats` has one
 * row for each trial. */
MUST_CHECK int client_each_trial(struct client *client, json_t *metric, client_task_fn *visit,
                                 void *context, struct error *err);
MUST_CHECK int client_get_task_by(struct client *client, json_t *metric, int64_t id,
                                  struct task_row *out, struct error *err);

/* Where a task's log ends at the moment. */
struct log_end {
    int64_t attempt;
    int64_t position;
    bool finished; /* the task has ended, so the log will not grow */
};

/* Reads a page of a task's log, from a position in an attempt on. The page is the client's
 * `attachment`, as chunks for log_chunk_code(). */
MUST_CHECK int client_get_log(struct client *client, struct attempt_id attempt, int64_t position,
                              struct log_end *end, struct error *err);

/* Fails if `request` named a metric and the last reply is not about it. An earlier release's
 * coordinator ignores the name, and answers with the run's own metric. */
MUST_CHECK int client_check_metric(const struct client *client, const json_t *request,
                                   struct error *err);

/* Sets an error which says that the run's coordinator is too old, and returns -1. `limitation`
 * follows the word "which", as in "cannot give curves". */
MUST_CHECK int client_fail_too_old(const struct client *client, const char *limitation,
                                   struct error *err);
