#include "spec/workload.h"

#include "spec/spec.h"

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

const struct workload *spec_workload(const struct spec *spec)
{
    return spec->kind == SPEC_SERVICE ? &service : &batch;
}
