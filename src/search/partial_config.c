#include "search/partial_config.h"

#include "search/constraint/allowed_space.h"
#include "search/model_sampler.h"
#include "search/suggest_job.h"
#include "search/task_source_ops.h"
#include "spec/sweep/given_values.h"

#define MAX_DRAWS 4096
#define MAX_DEAD_ENDS 8 /* each is a long search for values that the constraint allows */

static bool is_taken(struct partial_config partial, const json_t *params)
{
    AUTO_FREE char *identity = domain_value_identity(params);
    return json_object_get(partial.taken, identity);
}

static bool leaves_a_choice(const struct task_source *source, const json_t *given,
                            const json_t *params)
{
    for (size_t i = 0; i < source->grid_index.len; i++) {
        const struct axis *axis = &source->grid_index.axes[i];
        if (axis->size > 1 && parameter_get(axis->parameter, params) &&
            !parameter_get(axis->parameter, given))
            return true;
    }
    return false;
}

static int refuse(const struct space *space, const struct parameter *inactive, struct error *err)
{
    if (inactive)
        return error_set(err, ERR_INVALID,
                         "a `when` leaves %s out of a trial with these values; leave it out, or "
                         "change the values that it depends on",
                         inactive->name);
    return error_set(err, ERR_INVALID,
                     "no configuration with these values satisfies the constraint, %.300s; change "
                     "them, or the constraint",
                     space->constraint->expr->text);
}

/* A distribution may give some untried values too seldom, so later draws are uniform. */
static int draw_rest(struct task_source *source, struct partial_config partial, json_t **out,
                     struct error *err)
{
    const struct space *space = &source->spec->searched;
    struct rng seeds = rng_for(source->seed, partial.position, "given values");
    const struct parameter *inactive = NULL;
    json_t *found = NULL;
    for (int draws = 0, dead_ends = 0; draws < MAX_DRAWS && dead_ends < MAX_DEAD_ENDS; draws++) {
        bool is_uniform = source->spec->method == METHOD_GRID || draws >= MAX_DRAWS / 8;
        struct draw draw = { .kind = is_uniform ? DRAW_UNIFORM : DRAW_RANDOM,
                             .seed = (int64_t)rng_up_to(&seeds, INT64_MAX) };
        AUTO_JSON json_t *params = allowed_space_draw(&source->grid_index, draw, partial.given);
        dead_ends += !params;
        inactive = params ? given_values_find_mismatch(space, partial.given, params) : inactive;
        if (!params || inactive)
            continue;
        json_decref(found);
        found = STEAL(params);
        if (!is_taken(partial, found) || !leaves_a_choice(source, partial.given, found))
            break;
    }
    if (!found)
        return refuse(space, inactive, err);
    *out = found;
    return 0;
}

/* Returns the model's best configuration with the given values, or NULL if it has none. `drawn` is
 * any valid one. */
static json_t *ask_model(struct task_source *source, struct partial_config partial,
                         const json_t *drawn)
{
    const struct space *space = &source->spec->searched;
    struct suggest_job *job = task_source_start_job(source, partial.position);
    model_sampler_pin(source->sampler, job, partial.given, drawn);
    suggest_job_solve(job);
    AUTO_JSON json_t *suggestions = model_sampler_decode(source->sampler, job);
    suggest_job_free(job);
    for (size_t i = 0; i < json_array_size(suggestions); i++) {
        json_t *values = json_array_get(suggestions, i);
        for (size_t k = 0; k < space->len; k++) {
            const struct parameter *parameter = space->parameters[k];
            if (!parameter->is_group && parameter_get(parameter, partial.given))
                parameter_put(parameter, values,
                              json_incref(parameter_get(parameter, partial.given)));
        }
        struct draw rest = { DRAW_RANDOM, source->seed, partial.position };
        AUTO_JSON json_t *params = draw_params(&source->grid_index, rest, values);
        if (!given_values_find_mismatch(space, partial.given, params) &&
            constraint_allows(space->constraint, params) && !is_taken(partial, params))
            return STEAL(params);
    }
    return NULL;
}

int partial_config_complete(struct task_source *source, struct partial_config partial, json_t **out,
                            struct error *err)
{
    AUTO_JSON json_t *drawn = NULL;
    if (draw_rest(source, partial, &drawn, err) < 0)
        return -1;
    bool asks_model = source->sampler && model_sampler_has_started(source->sampler) &&
                      leaves_a_choice(source, partial.given, drawn);
    json_t *suggested = asks_model ? ask_model(source, partial, drawn) : NULL;
    *out = suggested ? suggested : STEAL(drawn);
    return 0;
}
