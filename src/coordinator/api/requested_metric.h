/* The metric that a call asks for, which is the run's own or any other that its tasks reported. */
#pragma once

#include "coordinator/api/call.h"
#include "engine/metrics/scoring.h"

struct requested_metric {
    struct loaded_run *run;
    struct scoring scoring;
    bool is_runs_own; /* the metric and goal are the run's, so the stored scores are valid */
    int64_t task;     /* that the lines were chosen from, or 0 */
    struct task *loaded;
    struct strlist lines; /* if it is ambiguous which are meant, the "line" that selects each */
};

/* Reads "metric", "line" and "maximize" from the request, which must outlive the result. Free that
 * whatever happens. ERR_NOT_FOUND if no task has the metric, and ERR_INVALID if it is ambiguous
 * which lines are meant. */
MUST_CHECK int requested_metric_open(struct requested_metric *requested, struct loaded_run *run,
                                     const json_t *request, struct error *err);

/* Gives the row's task with its journal open, valid until the next call. It may take the row's
 * contents. */
MUST_CHECK int requested_metric_load_task(struct requested_metric *requested,
                                          struct task_record *row, struct task **out,
                                          struct error *err);

void requested_metric_free(struct requested_metric *requested);
DEFINE_AUTO_STRUCT(struct requested_metric, requested_metric_free)
