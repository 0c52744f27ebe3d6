/* Every method but the grid. The cursor counts the tasks, and the trials show which configurations
 * are taken. A task is the first of these that is not: a favourite, a model's advice, a draw.
 * Only `random` may repeat itself, since it must keep the odds that the file gives. */
#include <assert.h>

#include "search/model/rng.h"
#include "search/model_sampler.h"
#include "search/random_config.h"
#include "search/source_ops.h"

#define REDRAWS 16
#define FLAT_REDRAWS 1000

static void drawn_destroy(struct source *source)
{
    (void)source;
}

static bool is_try_first(const struct source *source, int64_t key)
{
    for (size_t i = 0; i < source->try_first_count; i++)
        if (source->try_firsts[i].key == key)
            return true;
    return false;
}

static void drawn_tell(struct source *source, const struct trial *trial)
{
    if (source->sampler)
        model_sampler_tell(source->sampler, trial);
    if (trial->id < 0)
        return;
    int64_t key = grid_index_key(&source->grid_index, trial->params);
    if (source->shuns_repeats || is_try_first(source, key))
        seen_configs_set(&source->taken, key, trial->id, trial->state != TRIAL_WITHDRAWN);
}

static int64_t drawn_remaining(struct source *source, int64_t cursor)
{
    (void)cursor;
    if (source->spec->method == METHOD_RANDOM)
        return SOURCE_ENDLESS;
    int64_t left = source->grid_index.size - source->taken.index_count;
    for (size_t i = 0; i < source->try_first_count && left < SOURCE_ENDLESS; i++) {
        int64_t key = source->try_firsts[i].key;
        left += key < 0 && !seen_configs_has(&source->taken, key);
    }
    return left;
}

static bool is_taken(struct source *source, const json_t *params)
{
    return source->shuns_repeats &&
           seen_configs_has(&source->taken, grid_index_key(&source->grid_index, params));
}

static json_t *take_advice(struct source *source, int64_t cursor)
{
    if (!source_is_ready(source, cursor)) {
        struct suggest_job *suggest_job = source_pose(source, cursor);
        suggest_job_solve(suggest_job);
        source_accept(source, suggest_job);
        suggest_job_free(suggest_job);
    }
    for (size_t rank = 0;; rank++) {
        AUTO_JSON json_t *advice = model_sampler_advice(source->sampler, cursor, rank);
        if (!advice)
            return NULL;
        struct draw rest = { DRAW_RANDOM, source->seed, cursor };
        AUTO_JSON json_t *params = draw_params(&source->grid_index, rest, advice);
        if (!is_taken(source, params))
            return STEAL(params);
    }
}

static json_t *pick_untaken(struct source *source, struct rng *rng)
{
    assert(source->taken.index_count < source->grid_index.size);
    int64_t index;
    do
        index = (int64_t)rng_up_to(rng, (uint64_t)source->grid_index.size - 1);
    while (seen_configs_has(&source->taken, index));
    return grid_index_point(&source->grid_index, index);
}

/* Once the likely configurations are taken, it gives up the distributions for equal odds. */
static json_t *draw_untaken(struct source *source, int64_t cursor)
{
    enum draw_kind kind = source->spec->method == METHOD_RANDOM ? DRAW_RANDOM : DRAW_SOBOL;
    struct draw draw = { kind, source->seed, cursor };
    struct rng seeds = rng_for(source->seed, cursor, "");
    for (int redraws = 0;; redraws++) {
        AUTO_JSON json_t *params = draw_params(&source->grid_index, draw, NULL);
        if (!is_taken(source, params) || redraws == REDRAWS + FLAT_REDRAWS)
            return STEAL(params);
        if (redraws == REDRAWS && source->grid_index.size != AXIS_ENDLESS)
            return pick_untaken(source, &seeds);
        draw.kind = redraws < REDRAWS ? DRAW_RANDOM : DRAW_FLAT;
        draw.seed = (int64_t)rng_up_to(&seeds, INT64_MAX);
    }
}

static json_t *drawn_next(struct source *source, int64_t *cursor)
{
    int64_t position = (*cursor)++;
    const struct try_first *try_first = source_untried_try_first(source);
    if (try_first)
        return json_deep_copy(try_first->params);
    json_t *advice = source->sampler ? take_advice(source, position) : NULL;
    return advice ? advice : draw_untaken(source, position);
}

const struct source_ops drawn_source_ops = {
    .size = sizeof(struct source),
    .destroy = drawn_destroy,
    .tell = drawn_tell,
    .remaining = drawn_remaining,
    .next = drawn_next,
};
