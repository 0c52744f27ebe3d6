#include "search/model_sampler.h"

#include <float.h>
#include <string.h>

#include "search/encoding.h"
#include "search/methods.h"
#include "search/model/linalg.h"
#include "search/suggest_job.h"

/* A trial that the model can learn from, or should keep away from. */
struct encoded_trial {
    int64_t id;
    struct observation observation; /* without its pointers */
    double stop_step;               /* the step of a pruned trial's last report, or NaN */
    double numbers[];               /* the point, and then the other losses */
};

/* A scored trial's curve, from which the final losses of pruned trials are extrapolated. */
struct example {
    int64_t id;
    struct curve curve;
};

struct model_sampler {
    const struct spec *spec;
    struct encoding encoding;
    struct encoded_trial **trials; /* in order of id, so the order of telling does not matter */
    size_t len;
    size_t with_loss;
    struct example examples[EXTRAPOLATE_MAX_EXAMPLES]; /* the highest ids, descending */
    size_t example_count;
    struct loss_estimator estimator; /* zeroed if there is none */
    int64_t suggested_cursor;        /* the cursor that the suggestions are for, or -1 */
    json_t *suggestions;
};

struct model_sampler *model_sampler_new(const struct spec *spec,
                                        const struct grid_index *grid_index)
{
    struct model_sampler *sampler = xmalloc(sizeof(*sampler));
    *sampler = (struct model_sampler){ spec, encoding_make(grid_index), .suggested_cursor = -1,
                                       .suggestions = json_array() };
    return sampler;
}

void model_sampler_free(struct model_sampler *sampler)
{
    if (!sampler)
        return;
    for (size_t i = 0; i < sampler->len; i++)
        free(sampler->trials[i]);
    free(sampler->trials);
    for (size_t i = 0; i < sampler->example_count; i++)
        curve_free(&sampler->examples[i].curve);
    json_decref(sampler->suggestions);
    encoding_free(&sampler->encoding);
    free(sampler);
}

static enum observation_kind observation_kind_of(const struct trial *trial)
{
    switch (trial->state) {
    case TRIAL_SCORED:
        return isfinite(trial->value) ? OBSERVATION_SCORED : OBSERVATION_FAILED;
    case TRIAL_PRUNED:
        return isfinite(trial->value) ? OBSERVATION_PRUNED : OBSERVATION_FAILED;
    case TRIAL_FAILED:
        return OBSERVATION_FAILED;
    case TRIAL_OPEN:
    case TRIAL_UNSCORED:
    case TRIAL_CANCELLED:
        break;
    }
    return OBSERVATION_NO_RESULT;
}

_Static_assert(SPEC_MAX_OBJECTIVES <= MAX_OBJECTIVES, "the models take every objective");

static size_t other_objectives(const struct model_sampler *sampler)
{
    return MAX(sampler->spec->objectives.len, 1) - 1;
}

static size_t numbers_per_trial(const struct model_sampler *sampler)
{
    return sampler->encoding.space.len + other_objectives(sampler);
}

/* It is infinite for a trial that misses `require` by an unknown amount. */
static double violation_of(const struct trial *trial)
{
    if (trial->misses_require)
        return isnan(trial->violation) ? INFINITY : fmax(trial->violation, DBL_MIN);
    if (isnan(trial->violation))
        return trial->state == TRIAL_PRUNED ? NAN : 0;
    return clamp(trial->violation, -DBL_MAX, 0);
}

/* Returns NULL if the trial is of no use to the model. */
static struct encoded_trial *encode_trial(const struct model_sampler *sampler,
                                          const struct trial *trial)
{
    enum observation_kind kind = observation_kind_of(trial);
    size_t others = other_objectives(sampler);
    if (others > 0 && !trial->values && kind != OBSERVATION_FAILED)
        kind = OBSERVATION_NO_RESULT;
    if (trial->state == TRIAL_CANCELLED || (trial->id < 0 && kind == OBSERVATION_NO_RESULT))
        return NULL;
    AUTO_FREE struct encoded_trial *encoded =
        xcalloc(1, sizeof(*encoded) + numbers_per_trial(sampler) * sizeof(double));
    double loss = sampler->spec->metric.maximize ? -trial->value : trial->value;
    encoded->id = trial->id;
    encoded->observation =
        (struct observation){ .kind = kind, .loss = loss, .violation = violation_of(trial) };
    for (size_t j = 1; trial->values && j <= others; j++)
        encoded->numbers[sampler->encoding.space.len + j - 1] =
            sampler->spec->objectives.items[j].maximize ? -trial->values[j] : trial->values[j];
    encoded->stop_step = trial->curve ? curve_last(trial->curve).step : NAN;
    return encoding_encode(&sampler->encoding, trial->params, encoded->numbers) ? STEAL(encoded)
                                                                                : NULL;
}

static size_t count_before(const struct model_sampler *sampler, int64_t id)
{
    /* Trials end in roughly the order in which they began, so searching from the back is fast. */
    size_t count = sampler->len > 0 && id < sampler->trials[0]->id ? 0 : sampler->len;
    while (count > 0 && sampler->trials[count - 1]->id >= id)
        count--;
    return count;
}

static void remove_at(struct model_sampler *sampler, size_t index)
{
    struct encoded_trial **slot = sampler->trials + index;
    sampler->with_loss -= observation_has_loss(&(*slot)->observation);
    free(*slot);
    memmove(slot, slot + 1, (--sampler->len - index) * sizeof(struct encoded_trial *));
}

static void insert_at(struct model_sampler *sampler, size_t index, struct encoded_trial *encoded)
{
    sampler->trials = xgrow(sampler->trials, sampler->len, sizeof(struct encoded_trial *));
    struct encoded_trial **slot = sampler->trials + index;
    memmove(slot + 1, slot, (sampler->len++ - index) * sizeof(struct encoded_trial *));
    *slot = encoded;
    sampler->with_loss += observation_has_loss(&encoded->observation);
}

static void keep_example(struct model_sampler *sampler, int64_t id, const struct curve *curve)
{
    struct example *examples = sampler->examples;
    size_t index = 0;
    while (index < sampler->example_count && examples[index].id > id)
        index++;
    if (index == EXTRAPOLATE_MAX_EXAMPLES ||
        (index < sampler->example_count && examples[index].id == id))
        return;
    if (sampler->example_count == EXTRAPOLATE_MAX_EXAMPLES)
        curve_free(&examples[--sampler->example_count].curve);
    memmove(examples + index + 1, examples + index,
            (sampler->example_count++ - index) * sizeof(*examples));
    size_t size = curve->len * sizeof(*curve->points);
    examples[index] =
        (struct example){ id, { memcpy(xmalloc(size), curve->points, size), curve->len } };
}

void model_sampler_tell(struct model_sampler *sampler, const struct trial *trial)
{
    size_t index = count_before(sampler, trial->id);
    if (index < sampler->len && sampler->trials[index]->id == trial->id)
        remove_at(sampler, index);
    struct encoded_trial *encoded = encode_trial(sampler, trial);
    if (!encoded)
        return;
    insert_at(sampler, index, encoded);
    if (encoded->observation.kind == OBSERVATION_SCORED && trial->curve &&
        isfinite(curve_best(trial->curve, false)))
        keep_example(sampler, trial->id, trial->curve);
}

void model_sampler_use_estimator(struct model_sampler *sampler, struct loss_estimator estimator)
{
    sampler->estimator = estimator;
}

/* Returns a new array with one for each trial, or NULL if there is no estimator. */
static double *estimate_losses(const struct model_sampler *sampler)
{
    if (!sampler->estimator.estimate)
        return NULL;
    AUTO_FREE int64_t *ids = xcalloc(sampler->len, sizeof(*ids));
    for (size_t i = 0; i < sampler->len; i++)
        ids[i] = sampler->trials[i]->id;
    double *losses = vector_new(sampler->len);
    sampler->estimator.estimate(sampler->estimator.context, ids, losses, sampler->len);
    return losses;
}

/* How many trials are sampled evenly before the model takes over. */
static size_t startup_trials(const struct model_sampler *sampler)
{
    return MIN(5 + sampler->encoding.space.len, 10);
}

size_t model_sampler_startup_trials_left(const struct model_sampler *sampler)
{
    return startup_trials(sampler) - MIN(sampler->len, startup_trials(sampler));
}

bool model_sampler_has_started(const struct model_sampler *sampler)
{
    return model_sampler_startup_trials_left(sampler) == 0 &&
           2 * sampler->with_loss >= startup_trials(sampler);
}

bool model_sampler_is_ready(const struct model_sampler *sampler, int64_t cursor)
{
    return sampler->suggested_cursor == cursor || !model_sampler_has_started(sampler);
}

struct suggest_job *model_sampler_start_job(const struct model_sampler *sampler, int64_t seed,
                                            int64_t cursor)
{
    size_t width = sampler->encoding.space.len;
    size_t stride = numbers_per_trial(sampler);
    struct suggest_job *suggest_job = xmalloc(sizeof(*suggest_job));
    *suggest_job = (struct suggest_job){
        .suggest = search_methods[sampler->spec->method].suggest,
        .cursor = cursor,
        .rng = rng_for(seed, cursor, "the model"),
        .space = encoded_space_copy(&sampler->encoding.space),
        .observations = xcalloc(sampler->len, sizeof(*suggest_job->observations)),
        .stop_steps = vector_new(sampler->len),
        .estimates = estimate_losses(sampler),
        .numbers = vector_new(sampler->len * stride),
        .len = sampler->len,
        .other_objectives = other_objectives(sampler),
        .candidates = top_k_make(width),
    };
    bool has_pruned = false;
    for (size_t i = 0; i < sampler->len; i++) {
        const struct encoded_trial *encoded = sampler->trials[i];
        suggest_job->observations[i] = encoded->observation;
        const double *numbers =
            memcpy(suggest_job->numbers + i * stride, encoded->numbers, stride * sizeof(double));
        suggest_job->observations[i].point = numbers;
        suggest_job->observations[i].other_losses = numbers + width;
        suggest_job->stop_steps[i] = encoded->stop_step;
        has_pruned |= encoded->observation.kind == OBSERVATION_PRUNED;
    }
    const struct spec_metric *metric = &sampler->spec->metric;
    for (size_t i = 0; has_pruned && i < sampler->example_count; i++)
        extrapolate_add(&suggest_job->extrapolator, &sampler->examples[i].curve, metric->maximize,
                        metric->use_last);
    return suggest_job;
}

void model_sampler_pin(const struct model_sampler *sampler, struct suggest_job *job,
                       const json_t *given, const json_t *whole)
{
    job->space.pins = encoding_encode_given(&sampler->encoding, given, whole);
}

json_t *model_sampler_decode(const struct model_sampler *sampler, const struct suggest_job *job)
{
    json_t *suggestions = json_array();
    for (size_t i = 0; i < job->candidates.len; i++)
        json_array_append_new(
            suggestions, encoding_decode(&sampler->encoding, top_k_point(&job->candidates, i)));
    return suggestions;
}

void model_sampler_finish_job(struct model_sampler *sampler, const struct suggest_job *job)
{
    sampler->suggested_cursor = job->cursor;
    json_decref(sampler->suggestions);
    sampler->suggestions = model_sampler_decode(sampler, job);
}

json_t *model_sampler_suggestion(const struct model_sampler *sampler, int64_t cursor, size_t rank)
{
    return sampler->suggested_cursor == cursor
               ? json_incref(json_array_get(sampler->suggestions, rank))
               : NULL;
}
