#include "search/trial_table.h"

#include <math.h>
#include <string.h>

#include "metric/curve.h"
#include "search/model/sample_stats.h"
#include "spec/sweep/repeats.h"
#include "spec/sweep/standing.h"

struct trial_table {
    const struct spec *spec;
    struct repeated_trial **trials; /* by number, less one */
    size_t len;
    json_t *numbers; /* from the identity of each configuration to its trial's number */
    struct repeated_trial **owners; /* by task id, less one */
    size_t owner_count;
    struct trial_totals totals;
    bool totals_are_current;
};

struct trial_table *trial_table_new(const struct spec *spec)
{
    if (!spec->repeats.count)
        return NULL;
    struct trial_table *table = xmalloc(sizeof(*table));
    *table = (struct trial_table){ spec, .numbers = json_object() };
    return table;
}

void trial_table_free(struct trial_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->len; i++) {
        struct repeated_trial *trial = table->trials[i];
        json_decref(trial->configuration);
        buf_free(&trial->first_curve);
        for (size_t k = 0; k < trial->task_count; k++)
            free(trial->tasks[k].measures);
        free(trial->measures);
        free(trial->tasks);
        free(trial->repeats);
        free(trial);
    }
    free(table->trials);
    free(table->owners);
    json_decref(table->numbers);
    free(table);
}

const struct repeated_trial *trial_table_get(const struct trial_table *table, int64_t number)
{
    return number >= 1 && (size_t)number <= table->len ? table->trials[number - 1] : NULL;
}

const struct repeated_trial *trial_table_find(const struct trial_table *table, int64_t task)
{
    return task >= 1 && (size_t)task <= table->owner_count ? table->owners[task - 1] : NULL;
}

static struct repeated_trial *find_or_add_trial(struct trial_table *table, json_t *configuration)
{
    AUTO_FREE char *identity = domain_value_identity(configuration);
    int64_t number = json_get_int(table->numbers, identity);
    if (number)
        return table->trials[number - 1];
    struct repeated_trial *trial = xmalloc(sizeof(*trial));
    *trial = (struct repeated_trial){
        .number = (int64_t)table->len + 1,
        .configuration = json_incref(configuration),
        .is_allowed = space_allows(&table->spec->searched, configuration),
        .repeats = xcalloc((size_t)table->spec->repeats.count, sizeof(*trial->repeats)),
    };
    json_object_set_new(table->numbers, identity, json_integer(trial->number));
    PUSH(table->trials, table->len, trial);
    return trial;
}

static void add_task(struct trial_table *table, const struct task_record *task)
{
    AUTO_JSON json_t *params = json_loads(task->params, 0, NULL);
    struct repeat repeat = { task->id, repeats_index(table->spec, params),
                             .revision = task->revision };
    repeats_remove(table->spec, params);
    struct repeated_trial *trial = find_or_add_trial(table, params);
    PUSH(trial->tasks, trial->task_count, repeat);
    while (table->owner_count < (size_t)task->id)
        PUSH(table->owners, table->owner_count, NULL);
    table->owners[task->id - 1] = trial;
}

/* An outcome that no other repeat can mend comes first. */
static enum task_state worse_state(enum task_state a, enum task_state b)
{
    static const enum task_state worst_first[] = { TASK_FAILED,   TASK_DIVERGED, TASK_PRUNED,
                                                   TASK_RUNNING,  TASK_PAUSED,   TASK_PENDING,
                                                   TASK_SUCCEEDED };
    for (size_t i = 0; i < ARRAY_LEN(worst_first); i++)
        if (a == worst_first[i] || b == worst_first[i])
            return worst_first[i];
    return TASK_CANCELLED;
}

/* A mean is null if the metric was not finite in some repeat, and absent if one did not report it.
 */
static char *mean_measures(const struct repeat *repeats, int64_t count)
{
    AUTO_JSON json_t *means = json_loads(repeats[0].measures, 0, NULL);
    for (int64_t i = 1; i < count; i++) {
        AUTO_JSON json_t *own = json_loads(repeats[i].measures, 0, NULL);
        const char *name;
        json_t *unused;
        void *next;
        json_object_foreach_safe(means, next, name, unused)
        {
            double mean = json_get_real(means, name);
            mean += (json_get_real(own, name) - mean) / (double)(i + 1);
            if (json_object_get(own, name))
                json_object_set_new(means, name, json_finite(mean));
            else
                json_object_del(means, name);
        }
    }
    return means ? json_format(means) : NULL;
}

static bool misses_require(const struct spec *spec, const char *measures)
{
    return spec->require && standing_of_text(spec, measures).requirement != REQUIREMENT_MET;
}

/* Derives all of a trial's other fields from its tasks. */
static void assess(const struct spec *spec, struct repeated_trial *trial)
{
    memset(trial->repeats, 0, (size_t)spec->repeats.count * sizeof(*trial->repeats));
    trial->first = (struct repeat){ .state = TASK_CANCELLED, .value = NAN };
    trial->state = TASK_CANCELLED;
    trial->made = trial->duplicates = 0;
    for (const struct repeat *task = trial->tasks; task < trial->tasks + trial->task_count;
         task++) {
        if (task->state == TASK_CANCELLED)
            continue;
        if (!trial->first.task)
            trial->first = *task;
        else
            trial->duplicates += task->index == trial->first.index && task->index != REPEAT_DROPPED;
        if (task->index < 0 || trial->repeats[task->index].task)
            continue;
        trial->repeats[task->index] = *task;
        trial->made++;
        trial->state = worse_state(trial->state, task->state);
    }
    if (trial->made == 0)
        trial->state = trial->first.state;
    trial->is_complete = trial->made == spec->repeats.count && trial->state == TASK_SUCCEEDED;
    struct sample scores = { 0 };
    for (int64_t i = 0; trial->is_complete && i < spec->repeats.count; i++)
        sample_add(&scores, trial->repeats[i].value);
    trial->mean = sample_mean(&scores);
    trial->std = sample_std(&scores);
    free(trial->measures);
    trial->measures =
        trial->is_complete ? mean_measures(trial->repeats, spec->repeats.count) : NULL;
    trial->misses_require = misses_require(spec, trial->measures);
    trial->first_misses_require = misses_require(spec, trial->first.measures);
}

const struct repeated_trial *trial_table_tell(struct trial_table *table,
                                              const struct task_record *task)
{
    if (!trial_table_find(table, task->id))
        add_task(table, task);
    struct repeated_trial *trial = table->owners[task->id - 1];
    struct repeat *repeat = &trial->tasks[trial->task_count - 1];
    while (repeat->task != task->id)
        repeat--;
    repeat->state = task->state;
    repeat->value = task->value;
    xstrset(&repeat->measures, task->measures);
    assess(table->spec, trial);
    if (task->id == trial->first.task && table->spec->stopping.kind != STOPPING_NONE &&
        task->state != TASK_PENDING && task->state != TASK_RUNNING) {
        buf_set_len(&trial->first_curve, 0);
        buf_add(&trial->first_curve, buf_str(&task->curve), task->curve.len);
    }
    table->totals_are_current = false;
    return trial;
}

void trial_table_retry_failed(struct trial_table *table)
{
    for (size_t i = 0; i < table->len; i++) {
        struct repeated_trial *trial = table->trials[i];
        for (size_t k = 0; k < trial->task_count; k++)
            if (trial->tasks[k].state == TASK_FAILED)
                trial->tasks[k].state = TASK_PENDING;
        assess(table->spec, trial);
    }
    table->totals_are_current = false;
}

static bool reaches_target(const struct spec_metric *metric, double value)
{
    return metric->has_target && !value_is_better(metric->target, value, metric->maximize);
}

/* A finalist whose repeat fails is not replaced. If one value of `repeats` broke the command, every
 * trial would otherwise be repeated in turn. */
static void mark_finalists(struct trial_table *table)
{
    const struct spec *spec = table->spec;
    size_t places = (size_t)spec->repeats.confirm;
    AUTO_FREE struct repeated_trial **leaders = xcalloc(places + 1, sizeof(*leaders));
    size_t len = 0;
    for (size_t i = 0; i < table->len && places > 0; i++) {
        struct repeated_trial *trial = table->trials[i];
        trial->is_finalist = false;
        if (trial->first.state != TASK_SUCCEEDED || trial->first_misses_require ||
            !(trial->is_allowed || trial->is_complete))
            continue;
        size_t at = len;
        for (; at > 0 && value_is_better(trial->first.value, leaders[at - 1]->first.value,
                                         spec->metric.maximize);
             at--)
            leaders[at] = leaders[at - 1];
        leaders[at] = trial;
        len = MIN(len + 1, places);
    }
    for (size_t i = 0; i < len; i++)
        leaders[i]->is_finalist = true;
}

static void offer_as_best(struct trial_table *table, const struct repeated_trial *trial,
                          double value)
{
    struct trial_totals *totals = &table->totals;
    if (!value_is_better(value, totals->best_value, table->spec->metric.maximize))
        return;
    totals->best = trial;
    totals->best_value = value;
}

static void find_best(struct trial_table *table)
{
    struct trial_totals *totals = &table->totals;
    for (size_t i = 0; i < table->len; i++)
        if (!table->trials[i]->misses_require)
            offer_as_best(table, table->trials[i], table->trials[i]->mean);
    if (totals->best) {
        totals->has_reached_target = reaches_target(&table->spec->metric, totals->best_value);
        return;
    }
    for (size_t i = 0; i < table->len; i++) {
        const struct repeated_trial *trial = table->trials[i];
        if (trial->is_finalist && !trial->is_complete &&
            (trial->state == TASK_SUCCEEDED || !task_state_has_ended(trial->state)))
            offer_as_best(table, trial, trial->first.value);
    }
}

/* When a trial's missing repeats are to be made. */
enum need {
    NEED_NEVER,
    NEED_NOW,
    NEED_AFTER_FIRST,
    NEED_AFTER_SEARCH,
};

/* One run that reaches the target is repeated at once, since only a mean can end the search. */
static enum need need_to_confirm(const struct trial_table *table,
                                 const struct repeated_trial *trial)
{
    if (trial->first.state != TASK_SUCCEEDED)
        return NEED_NEVER;
    if (!table->totals.has_reached_target && !trial->first_misses_require &&
        reaches_target(&table->spec->metric, trial->first.value))
        return NEED_NOW;
    return trial->is_finalist ? NEED_AFTER_SEARCH : NEED_NEVER;
}

static enum need need_of(const struct trial_table *table, const struct repeated_trial *trial)
{
    const struct spec *spec = table->spec;
    if (!trial->is_allowed || !trial->first.task || trial->made == spec->repeats.count ||
        trial->state == TASK_PRUNED)
        return NEED_NEVER;
    if (spec->repeats.confirm)
        return need_to_confirm(table, trial);
    if (table->totals.has_reached_target)
        return NEED_NEVER;
    if (!repeats_wait_for_first(spec) || trial->first.state == TASK_SUCCEEDED)
        return NEED_NOW;
    return !task_state_has_ended(trial->first.state) ? NEED_AFTER_FIRST : NEED_NEVER;
}

static void count_trial(struct trial_table *table, const struct repeated_trial *trial)
{
    struct trial_totals *totals = &table->totals;
    int64_t missing = table->spec->repeats.count - trial->made;
    totals->trials += (trial->first.task != 0) + trial->duplicates;
    totals->complete += trial->is_complete;
    totals->failed += trial->state == TASK_FAILED;
    totals->diverged += trial->state == TASK_DIVERGED;
    totals->open_firsts += !task_state_has_ended(trial->first.state);
    switch (need_of(table, trial)) {
    case NEED_NOW:
        totals->due += missing;
        totals->next_due = totals->next_due ? totals->next_due : trial;
        break;
    case NEED_AFTER_SEARCH:
        totals->final += missing;
        totals->next_final = totals->next_final ? totals->next_final : trial;
        break;
    case NEED_AFTER_FIRST:
        totals->waiting += missing;
        break;
    case NEED_NEVER:
        break;
    }
}

const struct trial_totals *trial_table_totals(struct trial_table *table)
{
    if (table->totals_are_current)
        return &table->totals;
    table->totals = (struct trial_totals){ .best_value = NAN };
    mark_finalists(table);
    find_best(table);
    for (size_t i = 0; i < table->len; i++)
        count_trial(table, table->trials[i]);
    table->totals_are_current = true;
    return &table->totals;
}

bool trial_table_wants_more(struct trial_table *table, const struct repeated_trial *trial)
{
    trial_table_totals(table);
    enum need need = need_of(table, trial);
    return need == NEED_NOW || need == NEED_AFTER_FIRST;
}

json_t *trial_table_next_params(const struct trial_table *table, const struct repeated_trial *trial)
{
    int64_t index = 0;
    while (trial->repeats[index].task)
        index++;
    json_t *params = json_deep_copy(trial->configuration);
    repeats_put(table->spec, index, params);
    return params;
}
