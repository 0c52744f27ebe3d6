/* A client's question about the run's metric, or about any other that its tasks gave. */
#pragma once

#include "coordinator/api/call.h"
#include "engine/metrics/scoring.h"

struct api_metrics {
    struct loaded_run *run;
    struct scoring scoring;
    bool is_own;  /* the metric and its goal are the run's, so stored assessments hold */
    int64_t task; /* whose lines were chosen; or 0 */
    struct task *loaded;
};

/* Takes "metric", "line" and "maximize" from the request, which must outlive it. ERR_NOT_FOUND if
 * no task has that name, and ERR_INVALID if a person could not tell which lines are meant. */
MUST_CHECK int api_metrics_open(struct api_metrics *inquiry, struct loaded_run *run,
                                const json_t *request, struct error *err);

/* Gives the task with its journal open, valid until the next call. It may take the row's contents.
 */
MUST_CHECK int api_metrics_load(struct api_metrics *inquiry, struct task_record *row,
                                struct task **out, struct error *err);

void api_metrics_free(struct api_metrics *inquiry);
DEFINE_AUTO_STRUCT(struct api_metrics, api_metrics_free)
