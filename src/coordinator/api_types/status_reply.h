/* The reply to the "status" and "watch" calls: a run's status, and the events that a client which
 * follows the run has not seen yet. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* The end of an attempt, or a notice about the run, which has only `id` and `text`. */
struct run_event {
    int64_t id;
    const char *text; /* the notice, or why the attempt did not succeed */
    int64_t task;     /* NULL_INT for a notice */
    int64_t attempt;
    enum task_state state;  /* what the task became; TASK_STATE_COUNT for a notice */
    const char *state_name; /* set by decoding; NULL for a notice */
    int64_t duration_ms;    /* NULL_INT for a notice */
    struct task_inputs inputs;
    json_t *measures;     /* as in a task row */
    const char *excluded; /* why its values miss `require`, or NULL */
    double value;
};

struct status_reply {
    struct field_storage memory;
    struct run_status status;
    int64_t version;    /* changes whenever the status does */
    int64_t last_event; /* the id of the newest stored event */
    bool orphaned;      /* the run should be going, but the coordinator that drove it died */

    /* One page, if the request had "after_event". The coordinator encodes them one at a time. */
    LIST_OF(struct run_event) events;
};

extern const struct field_table run_event_fields;
extern const struct field_table status_reply_fields;

/* Replaces `reply`, which is zeroed or was filled before. It keeps a reference to `json`, which may
 * be NULL. */
void status_reply_decode(const json_t *json, struct status_reply *reply);

/* Leaves the reply zeroed. */
void status_reply_free(struct status_reply *reply);
DEFINE_AUTO_STRUCT(struct status_reply, status_reply_free)
