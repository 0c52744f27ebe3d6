#include "search/model_sampler.h"

#include <string.h>

#include "search/encoding.h"
#include "search/model/bayes.h"
#include "search/model/linalg.h"
#include "search/model/tpe.h"
#include "search/suggest_job.h"

/* A trial that there is something to learn from, or to keep away from. */
struct note {
    int64_t id;
    struct observation observation;
    double stop; /* the step of a pruned trial's last report, or NaN */
    double point[];
};

/* A scored trial's reports, by which pruned ones are forecast. */
struct example {
    int64_t id;
    struct curve curve;
};

struct model_sampler {
    const struct spec *spec;
    struct encoding encoding;
    struct note **notes; /* in order of id, so the order of telling does not matter */
    size_t len;
    size_t with_loss;
    struct example examples[EXTRAPOLATE_MAX_EXAMPLES]; /* the highest ids, descending */
    size_t example_count;
    int64_t advised; /* the cursor that the advice is for, or -1 */
    json_t *advice;
};

struct model_sampler *model_sampler_new(const struct spec *spec,
                                        const struct grid_index *grid_index)
{
    struct model_sampler *sampler = xmalloc(sizeof(*sampler));
    *sampler = (struct model_sampler){ spec, encoding_make(grid_index), .advised = -1,
                                       .advice = json_array() };
    return sampler;
}

void model_sampler_free(struct model_sampler *sampler)
{
    if (!sampler)
        return;
    for (size_t i = 0; i < sampler->len; i++)
        free(sampler->notes[i]);
    free(sampler->notes);
    for (size_t i = 0; i < sampler->example_count; i++)
        curve_free(&sampler->examples[i].curve);
    json_decref(sampler->advice);
    encoding_free(&sampler->encoding);
    free(sampler);
}

static enum evidence evidence_of(const struct trial *trial)
{
    switch (trial->state) {
    case TRIAL_SCORED:
        return isfinite(trial->value) ? EVIDENCE_SCORED : EVIDENCE_FAILED;
    case TRIAL_PRUNED:
        return isfinite(trial->value) ? EVIDENCE_GUESSED : EVIDENCE_FAILED;
    case TRIAL_BAD:
        return EVIDENCE_FAILED;
    case TRIAL_OPEN:
    case TRIAL_UNSCORED:
    case TRIAL_WITHDRAWN:
        break;
    }
    return EVIDENCE_UNKNOWN;
}

/* NULL if the trial is of no use. */
static struct note *take_note(const struct model_sampler *sampler, const struct trial *trial)
{
    enum evidence evidence = evidence_of(trial);
    if (trial->state == TRIAL_WITHDRAWN || (trial->id < 0 && evidence == EVIDENCE_UNKNOWN))
        return NULL;
    AUTO_FREE struct note *note =
        xmalloc(sizeof(*note) + sampler->encoding.shape.len * sizeof(double));
    double loss = sampler->spec->metric.maximize ? -trial->value : trial->value;
    note->id = trial->id;
    note->observation = (struct observation){ note->point, evidence, loss };
    note->stop = trial->curve ? curve_last(trial->curve).step : NAN;
    return encoding_locate(&sampler->encoding, trial->params, note->point) ? STEAL(note) : NULL;
}

static size_t count_before(const struct model_sampler *sampler, int64_t id)
{
    /* Trials end at about the time that they began, so the search is short from the back. */
    size_t count = sampler->len > 0 && id < sampler->notes[0]->id ? 0 : sampler->len;
    while (count > 0 && sampler->notes[count - 1]->id >= id)
        count--;
    return count;
}

static void forget(struct model_sampler *sampler, size_t place)
{
    struct note **slot = sampler->notes + place;
    sampler->with_loss -= observation_has_loss(&(*slot)->observation);
    free(*slot);
    memmove(slot, slot + 1, (--sampler->len - place) * sizeof(struct note *));
}

static void insert(struct model_sampler *sampler, size_t place, struct note *note)
{
    sampler->notes = xgrow(sampler->notes, sampler->len, sizeof(struct note *));
    struct note **slot = sampler->notes + place;
    memmove(slot + 1, slot, (sampler->len++ - place) * sizeof(struct note *));
    *slot = note;
    sampler->with_loss += observation_has_loss(&note->observation);
}

static void keep_example(struct model_sampler *sampler, int64_t id, const struct curve *curve)
{
    struct example *examples = sampler->examples;
    size_t place = 0;
    while (place < sampler->example_count && examples[place].id > id)
        place++;
    if (place == EXTRAPOLATE_MAX_EXAMPLES ||
        (place < sampler->example_count && examples[place].id == id))
        return;
    if (sampler->example_count == EXTRAPOLATE_MAX_EXAMPLES)
        curve_free(&examples[--sampler->example_count].curve);
    memmove(examples + place + 1, examples + place,
            (sampler->example_count++ - place) * sizeof(*examples));
    size_t size = curve->len * sizeof(*curve->points);
    examples[place] =
        (struct example){ id, { memcpy(xmalloc(size), curve->points, size), curve->len } };
}

void model_sampler_tell(struct model_sampler *sampler, const struct trial *trial)
{
    size_t place = count_before(sampler, trial->id);
    if (place < sampler->len && sampler->notes[place]->id == trial->id)
        forget(sampler, place);
    struct note *note = take_note(sampler, trial);
    if (!note)
        return;
    insert(sampler, place, note);
    if (note->observation.evidence == EVIDENCE_SCORED && trial->curve &&
        isfinite(curve_best(trial->curve, false)))
        keep_example(sampler, trial->id, trial->curve);
}

/* The trials that fill the space before a model takes over. */
static size_t start_size(const struct model_sampler *sampler)
{
    return MIN(5 + sampler->encoding.shape.len, 10);
}

size_t model_sampler_trials_lacking(const struct model_sampler *sampler)
{
    return start_size(sampler) - MIN(sampler->len, start_size(sampler));
}

bool model_sampler_is_ready(const struct model_sampler *sampler, int64_t cursor)
{
    return sampler->advised == cursor || model_sampler_trials_lacking(sampler) > 0 ||
           2 * sampler->with_loss < start_size(sampler);
}

struct suggest_job *model_sampler_pose(const struct model_sampler *sampler, int64_t seed,
                                       int64_t cursor)
{
    size_t width = sampler->encoding.shape.len;
    struct suggest_job *suggest_job = xmalloc(sizeof(*suggest_job));
    *suggest_job = (struct suggest_job){
        .suggest = sampler->spec->method == METHOD_TPE ? tpe_suggest : bayes_suggest,
        .cursor = cursor,
        .rng = rng_for(seed, cursor, "the model"),
        .shape = encoded_space_copy(&sampler->encoding.shape),
        .observations = xcalloc(sampler->len, sizeof(*suggest_job->observations)),
        .stops = vector_new(sampler->len),
        .points = vector_new(sampler->len * width),
        .len = sampler->len,
        .answers = top_k_make(width),
    };
    bool has_guesses = false;
    for (size_t i = 0; i < sampler->len; i++) {
        const struct note *note = sampler->notes[i];
        suggest_job->observations[i] = note->observation;
        suggest_job->observations[i].point =
            memcpy(suggest_job->points + i * width, note->point, width * sizeof(double));
        suggest_job->stops[i] = note->stop;
        has_guesses |= note->observation.evidence == EVIDENCE_GUESSED;
    }
    const struct spec_metric *metric = &sampler->spec->metric;
    for (size_t i = 0; has_guesses && i < sampler->example_count; i++)
        extrapolate_add(&suggest_job->forecast, &sampler->examples[i].curve, metric->maximize,
                        metric->use_last);
    return suggest_job;
}

void model_sampler_accept(struct model_sampler *sampler, const struct suggest_job *solved)
{
    sampler->advised = solved->cursor;
    json_array_clear(sampler->advice);
    for (size_t i = 0; i < solved->answers.len; i++)
        json_array_append_new(sampler->advice,
                              encoding_read(&sampler->encoding, top_k_point(&solved->answers, i)));
}

json_t *model_sampler_advice(const struct model_sampler *sampler, int64_t cursor, size_t rank)
{
    return sampler->advised == cursor ? json_incref(json_array_get(sampler->advice, rank)) : NULL;
}
