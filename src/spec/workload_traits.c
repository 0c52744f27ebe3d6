#include "spec/workload_traits.h"

static const struct workload batch = {
    .task_noun = "task",
    .worker_noun = "worker",
    .runs_to_completion = true,
};

static const struct workload service = {
    .task_noun = "replica",
    .worker_noun = "replica",
    .serves_traffic = true,
    .has_rolling_updates = true,
};

const struct workload *workload_of(enum spec_kind kind)
{
    return kind == SPEC_SERVICE ? &service : &batch;
}
