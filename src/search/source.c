#include "search/source.h"

#include "search/model/rng.h"
#include "search/model_sampler.h"
#include "search/random_config.h"
#include "search/source_ops.h"

static bool is_always_active(const struct parameter *parameter)
{
    return !parameter || (!parameter->when && is_always_active(parameter->group));
}

static bool is_always_continuous(const struct space *space)
{
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        if (!parameter->is_group && !domain_is_discrete(&parameter->domain) &&
            is_always_active(parameter))
            return true;
    }
    return false;
}

/* What an entry leaves unset is drawn from the entry itself, so that an update which adds or moves
 * entries does not make the others new again. */
static void complete_favourites(struct source *source)
{
    const struct spec *spec = source->spec;
    struct taken listed = { 0 };
    for (size_t i = 0; i < json_array_size(spec->try_first); i++) {
        const json_t *entry = json_array_get(spec->try_first, i);
        AUTO_FREE char *identity = domain_value_identity(entry);
        struct rng seeds = rng_for(source->seed, 0, identity);
        struct draw draw = { spec->method == METHOD_GRID ? DRAW_FLAT : DRAW_RANDOM,
                             (int64_t)rng_up_to(&seeds, INT64_MAX), 0 };
        AUTO_JSON json_t *params = draw_params(&source->lattice, draw, entry);
        struct favourite favourite = { .key = lattice_key(&source->lattice, params) };
        if (!taken_set(&listed, favourite.key, 0, true))
            continue;
        favourite.params = STEAL(params);
        PUSH(source->favourites, source->favourite_count, favourite);
    }
    taken_free(&listed);
}

struct source *source_new(const struct spec *spec, int64_t seed)
{
    bool is_grid = spec->method == METHOD_GRID;
    const struct source_ops *ops = is_grid ? &grid_source_ops : &drawn_source_ops;
    struct source *source = xcalloc(1, ops->size);
    *source = (struct source){ ops, spec, seed, .lattice = lattice_make(&spec->space, is_grid) };
    complete_favourites(source);
    if (spec->method == METHOD_TPE || spec->method == METHOD_BAYES)
        source->adviser = adviser_new(spec, &source->lattice);
    source->shuns_repeats =
        source->adviser || (spec->method != METHOD_RANDOM && !is_always_continuous(&spec->space));
    return source;
}

void source_free(struct source *source)
{
    if (!source)
        return;
    source->ops->destroy(source);
    adviser_free(source->adviser);
    for (size_t i = 0; i < source->favourite_count; i++)
        json_decref(source->favourites[i].params);
    free(source->favourites);
    taken_free(&source->taken);
    lattice_free(&source->lattice);
    free(source);
}

bool source_needs_trials(const struct source *source)
{
    return source->spec->kind == SPEC_SWEEP &&
           (source->shuns_repeats || source->favourite_count > 0);
}

void source_tell(struct source *source, const struct trial *trial)
{
    source->ops->tell(source, trial);
}

int64_t source_remaining(struct source *source, int64_t cursor)
{
    return source->ops->remaining(source, cursor);
}

int64_t source_foreseeable(const struct source *source)
{
    if (!source->adviser)
        return SOURCE_ENDLESS;
    return (int64_t)MAX(source->favourite_count, adviser_trials_lacking(source->adviser));
}

json_t *source_next(struct source *source, int64_t *cursor)
{
    return source->ops->next(source, cursor);
}

const struct favourite *source_untried_favourite(const struct source *source)
{
    for (size_t i = 0; i < source->favourite_count; i++)
        if (!taken_has(&source->taken, source->favourites[i].key))
            return &source->favourites[i];
    return NULL;
}

bool source_is_ready(const struct source *source, int64_t cursor)
{
    return !source->adviser || adviser_is_ready(source->adviser, cursor) ||
           source_untried_favourite(source);
}

struct puzzle *source_pose(struct source *source, int64_t cursor)
{
    return adviser_pose(source->adviser, source->seed, cursor);
}

void source_accept(struct source *source, const struct puzzle *solved)
{
    adviser_accept(source->adviser, solved);
}
