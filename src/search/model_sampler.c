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

struct adviser {
    const struct spec *spec;
    struct chart chart;
    struct note **notes; /* in order of id, so the order of telling does not matter */
    size_t len;
    size_t with_loss;
    struct example examples[FORECAST_MAX_EXAMPLES]; /* the highest ids, descending */
    size_t example_count;
    int64_t advised; /* the cursor that the advice is for, or -1 */
    json_t *advice;
};

struct adviser *adviser_new(const struct spec *spec, const struct lattice *lattice)
{
    struct adviser *adviser = xmalloc(sizeof(*adviser));
    *adviser = (struct adviser){ spec, chart_make(lattice), .advised = -1, .advice = json_array() };
    return adviser;
}

void adviser_free(struct adviser *adviser)
{
    if (!adviser)
        return;
    for (size_t i = 0; i < adviser->len; i++)
        free(adviser->notes[i]);
    free(adviser->notes);
    for (size_t i = 0; i < adviser->example_count; i++)
        curve_free(&adviser->examples[i].curve);
    json_decref(adviser->advice);
    chart_free(&adviser->chart);
    free(adviser);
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
static struct note *take_note(const struct adviser *adviser, const struct trial *trial)
{
    enum evidence evidence = evidence_of(trial);
    if (trial->state == TRIAL_WITHDRAWN || (trial->id < 0 && evidence == EVIDENCE_UNKNOWN))
        return NULL;
    AUTO_FREE struct note *note =
        xmalloc(sizeof(*note) + adviser->chart.shape.len * sizeof(double));
    double loss = adviser->spec->metric.maximize ? -trial->value : trial->value;
    note->id = trial->id;
    note->observation = (struct observation){ note->point, evidence, loss };
    note->stop = trial->curve ? curve_last(trial->curve).step : NAN;
    return chart_locate(&adviser->chart, trial->params, note->point) ? STEAL(note) : NULL;
}

static size_t count_before(const struct adviser *adviser, int64_t id)
{
    /* Trials end at about the time that they began, so the search is short from the back. */
    size_t count = adviser->len > 0 && id < adviser->notes[0]->id ? 0 : adviser->len;
    while (count > 0 && adviser->notes[count - 1]->id >= id)
        count--;
    return count;
}

static void forget(struct adviser *adviser, size_t place)
{
    struct note **slot = adviser->notes + place;
    adviser->with_loss -= observation_has_loss(&(*slot)->observation);
    free(*slot);
    memmove(slot, slot + 1, (--adviser->len - place) * sizeof(struct note *));
}

static void insert(struct adviser *adviser, size_t place, struct note *note)
{
    adviser->notes = xgrow(adviser->notes, adviser->len, sizeof(struct note *));
    struct note **slot = adviser->notes + place;
    memmove(slot + 1, slot, (adviser->len++ - place) * sizeof(struct note *));
    *slot = note;
    adviser->with_loss += observation_has_loss(&note->observation);
}

static void keep_example(struct adviser *adviser, int64_t id, const struct curve *curve)
{
    struct example *examples = adviser->examples;
    size_t place = 0;
    while (place < adviser->example_count && examples[place].id > id)
        place++;
    if (place == FORECAST_MAX_EXAMPLES ||
        (place < adviser->example_count && examples[place].id == id))
        return;
    if (adviser->example_count == FORECAST_MAX_EXAMPLES)
        curve_free(&examples[--adviser->example_count].curve);
    memmove(examples + place + 1, examples + place,
            (adviser->example_count++ - place) * sizeof(*examples));
    size_t size = curve->len * sizeof(*curve->points);
    examples[place] =
        (struct example){ id, { memcpy(xmalloc(size), curve->points, size), curve->len } };
}

void adviser_tell(struct adviser *adviser, const struct trial *trial)
{
    size_t place = count_before(adviser, trial->id);
    if (place < adviser->len && adviser->notes[place]->id == trial->id)
        forget(adviser, place);
    struct note *note = take_note(adviser, trial);
    if (!note)
        return;
    insert(adviser, place, note);
    if (note->observation.evidence == EVIDENCE_SCORED && trial->curve &&
        isfinite(curve_best(trial->curve, false)))
        keep_example(adviser, trial->id, trial->curve);
}

/* The trials that fill the space before a model takes over. */
static size_t start_size(const struct adviser *adviser)
{
    return MIN(5 + adviser->chart.shape.len, 10);
}

size_t adviser_trials_lacking(const struct adviser *adviser)
{
    return start_size(adviser) - MIN(adviser->len, start_size(adviser));
}

bool adviser_is_ready(const struct adviser *adviser, int64_t cursor)
{
    return adviser->advised == cursor || adviser_trials_lacking(adviser) > 0 ||
           2 * adviser->with_loss < start_size(adviser);
}

struct puzzle *adviser_pose(const struct adviser *adviser, int64_t seed, int64_t cursor)
{
    size_t width = adviser->chart.shape.len;
    struct puzzle *puzzle = xmalloc(sizeof(*puzzle));
    *puzzle = (struct puzzle){
        .suggest = adviser->spec->method == METHOD_TPE ? tpe_suggest : bayes_suggest,
        .cursor = cursor,
        .rng = rng_for(seed, cursor, "the model"),
        .shape = shape_copy(&adviser->chart.shape),
        .observations = xcalloc(adviser->len, sizeof(*puzzle->observations)),
        .stops = vector_new(adviser->len),
        .points = vector_new(adviser->len * width),
        .len = adviser->len,
        .answers = shortlist_make(width),
    };
    bool has_guesses = false;
    for (size_t i = 0; i < adviser->len; i++) {
        const struct note *note = adviser->notes[i];
        puzzle->observations[i] = note->observation;
        puzzle->observations[i].point =
            memcpy(puzzle->points + i * width, note->point, width * sizeof(double));
        puzzle->stops[i] = note->stop;
        has_guesses |= note->observation.evidence == EVIDENCE_GUESSED;
    }
    const struct spec_metric *metric = &adviser->spec->metric;
    for (size_t i = 0; has_guesses && i < adviser->example_count; i++)
        forecast_add(&puzzle->forecast, &adviser->examples[i].curve, metric->maximize,
                     metric->use_last);
    return puzzle;
}

void adviser_accept(struct adviser *adviser, const struct puzzle *solved)
{
    adviser->advised = solved->cursor;
    json_array_clear(adviser->advice);
    for (size_t i = 0; i < solved->answers.len; i++)
        json_array_append_new(adviser->advice,
                              chart_read(&adviser->chart, shortlist_point(&solved->answers, i)));
}

json_t *adviser_advice(const struct adviser *adviser, int64_t cursor, size_t rank)
{
    return adviser->advised == cursor ? json_incref(json_array_get(adviser->advice, rank)) : NULL;
}
