/* The reply to the "launch" call: what a task's launch is made from, apart from its revision's
 * submission. */
#pragma once

#include "coordinator/api_types/json_fields.h"

struct launch_reply {
    const char *run; /* the name that its tasks see */
    const char *run_id;
    int64_t created_ms; /* of the run */
    int64_t revision;   /* that the task's last attempt ran, or else the current one */
    int64_t attempts;
    int64_t started_ms; /* of the first attempt */
    int64_t ended_ms;   /* no earlier than the end of the last attempt, or the present */

    /* These are JSON texts, as in the task's and the revision's records, or NULL. */
    const char *params;
    const char *spellings;
    const char *items;
    const char *omitted_flags;
    const char *threads;

    int64_t prepared;          /* the attempt of task 0 whose output tasks get, or 0 */
    int64_t prepared_revision; /* that this attempt ran */

    /* The checkpoint that a next attempt would start from, or 0. In a chain it is the one that the
     * item started from, and belongs to an earlier task. */
    int64_t checkpoint;
    int64_t checkpoint_task;
    bool checkpoint_is_gone; /* the chain has moved on, and has discarded it */
};

extern const struct field_table launch_reply_fields;
