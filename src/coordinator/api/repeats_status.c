#include "coordinator/api/repeats_status.h"

#include <math.h>

#include "coordinator/api/trial_rows.h"
#include "search/lead_significance.h"
#include "spec/sweep/repeats.h"

static struct lead_status describe_lead(const struct engine *engine, struct field_storage *memory)
{
    const struct spec *spec = engine->rules.spec;
    struct lead lead = lead_find_least_clear(spec, engine->batch.trials);
    if (!lead.rival)
        return (struct lead_status){ 0 };
    return (struct lead_status){
        .present = true,
        .rival = field_storage_keep(memory, trial_rows_list_tasks(spec, lead.rival)),
        .pairs = lead.pairs,
        .difference = lead.difference,
        .p_value = lead.p_value,
        .significant = lead.p_value < LEAD_SIGNIFICANCE,
    };
}

static void describe_best(const struct engine *engine, const struct repeated_trial *trial,
                          struct run_status *status)
{
    const struct spec *spec = engine->rules.spec;
    struct best_task *best = &status->best;
    best->inputs.params = trial->configuration;
    best->std = trial->std;
    best->tasks = field_storage_keep(&status->memory,
                                     trial->is_complete ? trial_rows_list_tasks(spec, trial)
                                                        : json_pack("[I]", (json_int_t)best->task));
    if (trials_are_confirmed(engine))
        best->lead = describe_lead(engine, &status->memory);
}

void repeats_status_describe(const struct engine *engine, struct run_status *status)
{
    const struct spec *spec = engine->rules.spec;
    status->best.std = NAN;
    if (!engine->batch.trials)
        return;
    const struct trial_totals *totals = trial_table_totals(engine->batch.trials);
    struct space space = repeats_space(spec);
    AUTO(strlist_free) struct strlist names = { 0 };
    for (size_t i = 0; i < space.len; i++)
        strlist_add(&names, space.parameters[i]->name);
    status->repeats = (struct repeats_status){
        .present = true,
        .names = field_storage_texts(&status->memory, &names),
        .count = spec->repeats.count,
        .confirm = spec->repeats.confirm,
        .trials = totals->trials,
        .failed_trials = totals->failed,
    };
    if (status->best.present)
        describe_best(engine, trial_table_find(engine->batch.trials, status->best.task), status);
}
