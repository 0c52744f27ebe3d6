#include "search/task_source.h"

#include "search/constraint/allowed_space.h"
#include "search/constraint/point_repair.h"
#include "search/methods.h"
#include "search/model/rng.h"
#include "search/model_sampler.h"
#include "search/suggest_job.h"
#include "search/task_source_ops.h"
#include "spec/sweep/repeats.h"

static bool is_always_continuous(const struct space *space)
{
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        if (!parameter->is_group && !domain_is_discrete(&parameter->domain) &&
            parameter_is_always_active(parameter))
            return true;
    }
    return false;
}

/* The values that an entry leaves out are seeded by the entry itself. An update that adds or
 * reorders entries then does not make the others look new. */
static void complete_try_first_entries(struct task_source *source)
{
    const struct spec *spec = source->spec;
    struct seen_configs listed = { 0 };
    for (size_t i = 0; i < json_array_size(spec->try_first); i++) {
        const json_t *entry = json_array_get(spec->try_first, i);
        AUTO_FREE char *identity = domain_value_identity(entry);
        struct rng seeds = rng_for(source->seed, 0, identity);
        struct draw draw = { spec->method == METHOD_GRID ? DRAW_UNIFORM : DRAW_RANDOM,
                             (int64_t)rng_up_to(&seeds, INT64_MAX), 0 };
        AUTO_JSON json_t *params = allowed_space_draw(&source->grid_index, draw, entry);
        if (!params) {
            PUSH(source->ruled_out_entries, source->ruled_out_count, entry);
            continue;
        }
        struct try_first try_first = { .key = grid_index_key(&source->grid_index, params) };
        if (!seen_configs_set(&listed, try_first.key, 0, true))
            continue;
        try_first.params = STEAL(params);
        PUSH(source->try_first_entries, source->try_first_count, try_first);
    }
    seen_configs_free(&listed);
}

struct task_source *task_source_new(const struct spec *spec, int64_t seed)
{
    bool is_grid = spec->method == METHOD_GRID;
    const struct task_source_ops *ops = is_grid ? &grid_source_ops : &sampled_source_ops;
    struct task_source *source = xcalloc(1, ops->size);
    *source = (struct task_source){ ops, spec, seed,
                                    .grid_index = grid_index_make(&spec->searched, is_grid) };
    complete_try_first_entries(source);
    if (search_methods[spec->method].suggest)
        source->sampler = model_sampler_new(spec, &source->grid_index);
    source->avoids_repeats = source->sampler || (!repeats_allow_duplicates(spec) &&
                                                 !is_always_continuous(&spec->searched));
    return source;
}

void task_source_free(struct task_source *source)
{
    if (!source)
        return;
    source->ops->destroy(source);
    model_sampler_free(source->sampler);
    for (size_t i = 0; i < source->try_first_count; i++)
        json_decref(source->try_first_entries[i].params);
    free(source->try_first_entries);
    free(source->ruled_out_entries);
    seen_configs_free(&source->seen);
    grid_index_free(&source->grid_index);
    free(source);
}

bool task_source_needs_trials(const struct task_source *source)
{
    return source->spec->kind == SPEC_SWEEP &&
           (source->avoids_repeats || source->try_first_count > 0);
}

void task_source_tell(struct task_source *source, const struct trial *trial)
{
    source->ops->tell(source, trial);
}

void task_source_use_estimator(struct task_source *source, struct loss_estimator estimator)
{
    if (source->sampler)
        model_sampler_use_estimator(source->sampler, estimator);
}

int64_t task_source_remaining(struct task_source *source, int64_t cursor)
{
    return source->ops->remaining(source, cursor);
}

int64_t task_source_count_predictable(const struct task_source *source)
{
    if (!source->sampler)
        return TASK_SOURCE_ENDLESS;
    return (int64_t)MAX(source->try_first_count,
                        model_sampler_startup_trials_left(source->sampler));
}

json_t *task_source_next(struct task_source *source, int64_t *cursor)
{
    return source->ops->next(source, cursor);
}

const struct try_first *task_source_next_try_first(const struct task_source *source)
{
    for (size_t i = 0; i < source->try_first_count; i++)
        if (!seen_configs_has(&source->seen, source->try_first_entries[i].key))
            return &source->try_first_entries[i];
    return NULL;
}

bool task_source_is_ready(const struct task_source *source, int64_t cursor)
{
    return !source->sampler || model_sampler_is_ready(source->sampler, cursor) ||
           task_source_next_try_first(source);
}

struct suggest_job *task_source_start_job(struct task_source *source, int64_t cursor)
{
    struct suggest_job *job = model_sampler_start_job(source->sampler, source->seed, cursor);
    struct study study = { &job->space, job->observations, .len = job->len };
    job->space.repairer = point_repair_new(&source->grid_index, study);
    return job;
}

void task_source_finish_job(struct task_source *source, const struct suggest_job *job)
{
    model_sampler_finish_job(source->sampler, job);
}
