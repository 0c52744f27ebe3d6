/* A task as the "tasks" call lists it, which is one row of `drover results`. */
#pragma once

#include "coordinator/api_types/json_fields.h"
#include "model/records.h"

/* What a task was given to work on. A task row has `items` for a batch. Other types, which are sent
 * often, have only a batch's first item and `item_count`. */
struct task_inputs {
    json_t *params; /* an object, or NULL if a status left it out for its size */
    const char *item;
    json_t *items; /* an array of strings, or NULL */
    int64_t item_count;
};

/* One of the tasks that a trial's row stands for. */
struct repeat_row {
    int64_t task;
    enum task_state state;
    json_t *params; /* only those that `repeats` varies */
    double value;
    int64_t revision;
};

extern const struct field_table repeat_row_fields;

/* Reals are NaN where there is no value. */
struct task_row {
    json_t *json; /* the object that it was decoded from, which owns everything below */
    int64_t task;
    enum task_state state;  /* TASK_STATE_COUNT for a state that only a newer drover has */
    const char *state_name; /* set by decoding, for any state */
    int64_t attempts;
    struct task_inputs inputs;
    enum optional_bool added; /* true if `drover add` made it, and otherwise null */
    double value;
    json_t *metrics; /* an object with the last value of each metric */
    const char *reason;
    int64_t output;     /* the attempt whose output folder is kept, or 0 */
    int64_t checkpoint; /* the id of the checkpoint that is kept, or 0 */
    int64_t commit;     /* the same for a commit that has only output and working files */
    int64_t revision;   /* that the last attempt ran, or 0 */
    double reached;     /* the best report of a task that failed or diverged without a value */
    double best_step;
    double last_step;
    double last_value;
    json_t *at_best;      /* an object with each metric's value at `best_step`, or NULL */
    const char *excluded; /* why it cannot be the best whatever its value, or NULL */
    json_t *measures; /* see spec/sweep/standing.h; NULL without several objectives or `require` */
    enum optional_bool on_front; /* null without several objectives */

    /* For a run with `repeats`. If a call asks "by_trial", a row stands for a whole trial: `task`
     * is its first repeat, and `value` and the other numbers are means. */
    int64_t trial;   /* counted from 1 */
    double mean;     /* of the trial, in a task's row */
    double std;      /* of the trial */
    json_t *repeats; /* an array of struct repeat_row in a trial's row; otherwise NULL */
};

extern const struct field_table task_row_fields;

/* Returns one entry of a trial's `repeats`, which borrows from the row. */
struct repeat_row task_row_repeat(const struct task_row *row, size_t index);

/* Returns how many of a trial's `repeats` have succeeded. */
int64_t task_row_count_succeeded(const struct task_row *row);

/* The row borrows from `json`. */
struct task_row task_row_decode(const json_t *json);

/* Returns a copy that holds a reference to the row's JSON. Release it with task_row_free(). */
struct task_row task_row_copy(const struct task_row *row);

void task_row_free(struct task_row *row);
DEFINE_AUTO_STRUCT(struct task_row, task_row_free)

/* Changes the row's JSON into what `drover results --json` prints, and returns it borrowed. That
 * has no folder numbers, and has the same members whichever release's coordinator sent the row. */
const json_t *task_row_make_public(const struct task_row *row);

/* Returns a task as JSON output gives it: its number, or "finish". */
json_t *task_id_to_json(int64_t task);

/* task_state_name(), in the form that a field table takes. */
const char *task_state_field_name(int state);
