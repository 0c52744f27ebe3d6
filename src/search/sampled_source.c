/* The task source for every method but `grid`. The cursor counts the tasks. The next task is the
 * first unseen configuration among the entries of `try_first`, then the model's suggestions, then
 * random draws. See repeats_allow_duplicates() for the one exception. */
#include <assert.h>

#include "search/constraint/allowed_space.h"
#include "search/methods.h"
#include "search/model/rng.h"
#include "search/model_sampler.h"
#include "search/task_source_ops.h"
#include "spec/sweep/repeats.h"

#define REDRAWS 16
#define UNIFORM_REDRAWS 1000
#define CONSTRAINED_REDRAWS 16 /* in place of those, since each may take many draws */

struct sampled {
    struct task_source source;
    struct allowed_positions positions;
};

static void sampled_destroy(struct task_source *source)
{
    free(((struct sampled *)source)->positions.items);
}

static bool is_try_first(const struct task_source *source, int64_t key)
{
    for (size_t i = 0; i < source->try_first_count; i++)
        if (source->try_first_entries[i].key == key)
            return true;
    return false;
}

static bool overrides_a_constant(const struct grid_index *grid_index, const json_t *params)
{
    for (const struct axis *axis = grid_index->axes; axis < grid_index->axes + grid_index->len;
         axis++) {
        const json_t *value = parameter_get(axis->parameter, params);
        if (axis->size == 1 && value && axis_level(axis, value) == AXIS_NO_LEVEL)
            return true;
    }
    return false;
}

/* A model that knew of a better trial than any allowed one would try in vain to beat it. A constant
 * has no dimension, so the model would put the effect of another value down to other parameters. */
static bool would_mislead_model(const struct task_source *source, const struct trial *trial)
{
    return !constraint_allows(source->spec->searched.constraint, trial->params) ||
           (trial->is_added && overrides_a_constant(&source->grid_index, trial->params));
}

static void sampled_tell(struct task_source *source, const struct trial *trial)
{
    if (source->sampler && !would_mislead_model(source, trial))
        model_sampler_tell(source->sampler, trial);
    if (trial->id < 0)
        return;
    int64_t key = grid_index_key(&source->grid_index, trial->params);
    if (source->avoids_repeats || is_try_first(source, key))
        seen_configs_set(&source->seen, key, trial->id, trial->state != TRIAL_CANCELLED);
}

static int64_t sampled_remaining(struct task_source *source, int64_t cursor)
{
    (void)cursor;
    if (repeats_allow_duplicates(source->spec))
        return TASK_SOURCE_ENDLESS;
    int64_t left = source->grid_index.size - source->seen.index_count;
    for (size_t i = 0; i < source->try_first_count && left < TASK_SOURCE_ENDLESS; i++) {
        int64_t key = source->try_first_entries[i].key;
        left += key < 0 && !seen_configs_has(&source->seen, key);
    }
    return left;
}

static bool is_seen(struct task_source *source, const json_t *params)
{
    return source->avoids_repeats &&
           seen_configs_has(&source->seen, grid_index_key(&source->grid_index, params));
}

static json_t *take_suggestion(struct task_source *source, int64_t cursor)
{
    if (!task_source_is_ready(source, cursor)) {
        struct suggest_job *suggest_job = task_source_start_job(source, cursor);
        suggest_job_solve(suggest_job);
        task_source_finish_job(source, suggest_job);
        suggest_job_free(suggest_job);
    }
    for (size_t rank = 0;; rank++) {
        AUTO_JSON json_t *suggestion = model_sampler_suggestion(source->sampler, cursor, rank);
        if (!suggestion)
            return NULL;
        struct draw rest = { DRAW_RANDOM, source->seed, cursor };
        AUTO_JSON json_t *params = draw_params(&source->grid_index, rest, suggestion);
        if (constraint_allows(source->spec->searched.constraint, params) &&
            !is_seen(source, params))
            return STEAL(params);
    }
}

static json_t *pick_unseen(struct task_source *source, struct rng *rng)
{
    assert(source->seen.index_count < source->grid_index.size);
    int64_t index;
    do
        index = (int64_t)rng_up_to(rng, (uint64_t)source->grid_index.size - 1);
    while (seen_configs_has(&source->seen, index));
    return grid_index_point(&source->grid_index, index);
}

/* If the distributions keep giving seen configurations, this falls back to equal probabilities. */
static json_t *draw_unseen(struct task_source *source, int64_t cursor)
{
    struct draw draw = { search_methods[source->spec->method].draw, source->seed, cursor };
    struct rng seeds = rng_for(source->seed, cursor, "");
    int max_redraws =
        REDRAWS + (source->grid_index.allowed ? CONSTRAINED_REDRAWS : UNIFORM_REDRAWS);
    draw.position =
        allowed_space_skip(&source->grid_index, draw, &((struct sampled *)source)->positions);
    for (int redraws = 0;; redraws++) {
        AUTO_JSON json_t *params = allowed_space_draw(&source->grid_index, draw, NULL);
        if (!is_seen(source, params) || redraws == max_redraws)
            return STEAL(params);
        if (redraws == REDRAWS && source->grid_index.size != AXIS_ENDLESS)
            return pick_unseen(source, &seeds);
        draw.kind = redraws < REDRAWS ? DRAW_RANDOM : DRAW_UNIFORM;
        draw.seed = (int64_t)rng_up_to(&seeds, INT64_MAX);
    }
}

static json_t *sampled_next(struct task_source *source, int64_t *cursor)
{
    int64_t position = (*cursor)++;
    const struct try_first *try_first = task_source_next_try_first(source);
    if (try_first)
        return json_deep_copy(try_first->params);
    json_t *suggestion = source->sampler ? take_suggestion(source, position) : NULL;
    return suggestion ? suggestion : draw_unseen(source, position);
}

const struct task_source_ops sampled_source_ops = {
    .size = sizeof(struct sampled),
    .destroy = sampled_destroy,
    .tell = sampled_tell,
    .remaining = sampled_remaining,
    .next = sampled_next,
};
