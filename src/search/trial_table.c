#include "search/trial_table.h"

#include <math.h>
#include <string.h>

#include "metric/curve.h"
#include "search/best_scores.h"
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

    /* These follow each change of a trial, so that no question has to read every trial. */
    struct trial_totals counts; /* without those of the finalists, and ignoring the target */
    size_t due_from;            /* no trial before this index has a repeat that is due */
    struct best_scores means;
    struct best_scores finalists;

    struct trial_totals totals;
    bool totals_are_current;
};

struct trial_table *trial_table_new(const struct spec *spec)
{
    if (!spec->repeats.count)
        return NULL;
    struct trial_table *table = xmalloc(sizeof(*table));
    *table = (struct trial_table){
        spec,
        .numbers = json_object(),
        .means = { .limit = 1, .maximize = spec->metric.maximize },
        .finalists = { .limit = (size_t)spec->repeats.confirm, .maximize = spec->metric.maximize },
    };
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
        free(trial->spellings);
        free(trial->tasks);
        free(trial->repeats);
        free(trial);
    }
    free(table->trials);
    free(table->owners);
    best_scores_free(&table->means);
    best_scores_free(&table->finalists);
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
        .first.state = TASK_CANCELLED,
        .state = TASK_CANCELLED,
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
    trial->steering = STEERING_NONE;
    trial->made = trial->duplicates = 0;
    for (const struct repeat *task = trial->tasks; task < trial->tasks + trial->task_count;
         task++) {
        if (task->state == TASK_CANCELLED && task->steering != STEERING_CANCEL)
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
        if (task->steering == STEERING_CANCEL ||
            (task->steering == STEERING_PAUSE && trial->steering == STEERING_NONE))
            trial->steering = task->steering;
    }
    if (trial->made == 0)
        trial->state = trial->first.state;
    else if (trial->steering == STEERING_CANCEL && trial->state == TASK_SUCCEEDED)
        trial->state = TASK_CANCELLED;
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

static bool reaches_target(const struct spec_metric *metric, double value)
{
    return metric->has_target && !value_is_better(metric->target, value, metric->maximize);
}

/* Counts the repeats that are still to be made if the trial is to have them all. */
static int64_t count_missing(const struct spec *spec, const struct repeated_trial *trial)
{
    bool can_go_on = trial->is_allowed && trial->first.task && trial->state != TASK_PRUNED &&
                     trial->steering == STEERING_NONE;
    return can_go_on ? spec->repeats.count - trial->made : 0;
}

/* Under `confirm`, one run that reaches the target is repeated at once, since only a mean can end
 * the search. */
static int64_t count_due(const struct spec *spec, const struct repeated_trial *trial)
{
    bool may_start = !repeats_wait_for_first(spec) || trial->first.state == TASK_SUCCEEDED;
    bool is_wanted = !spec->repeats.confirm || (!trial->first_misses_require &&
                                                reaches_target(&spec->metric, trial->first.value));
    return may_start && is_wanted ? count_missing(spec, trial) : 0;
}

static int64_t count_waiting(const struct spec *spec, const struct repeated_trial *trial)
{
    bool waits = !spec->repeats.confirm && repeats_wait_for_first(spec) &&
                 !task_state_has_ended(trial->first.state);
    return waits ? count_missing(spec, trial) : 0;
}

static void count_trial(struct trial_table *table, const struct repeated_trial *trial, int64_t sign)
{
    struct trial_totals *counts = &table->counts;
    counts->trials += sign * ((trial->first.task != 0) + trial->duplicates);
    counts->added += sign * (trial->is_added && trial->first.task);
    counts->complete += sign * trial->is_complete;
    counts->failed += sign * (trial->state == TASK_FAILED);
    counts->diverged += sign * (trial->state == TASK_DIVERGED && trial_was_repeated(trial));
    counts->open_firsts += sign * !task_state_has_ended(trial->first.state);
    counts->due += sign * count_due(table->spec, trial);
    counts->waiting += sign * count_waiting(table->spec, trial);
}

/* A finalist whose repeat fails is not replaced. If one value of `repeats` broke the command, every
 * trial would otherwise be repeated in turn. One whose means miss `require` is, since the best
 * trials tend to lie at its bound, and there might be no winner. So is one that is cancelled. */
static bool may_be_finalist(const struct repeated_trial *trial)
{
    return trial->first.state == TASK_SUCCEEDED && !trial->first_misses_require &&
           trial->steering != STEERING_CANCEL &&
           (trial->is_complete ? !trial->misses_require : trial->is_allowed);
}

/* Call after a change to the trial's tasks. */
static void refresh(struct trial_table *table, struct repeated_trial *trial)
{
    size_t index = (size_t)trial->number - 1;
    count_trial(table, trial, -1);
    assess(table->spec, trial);
    if (count_due(table->spec, trial) > 0)
        table->due_from = table->counts.due > 0 ? MIN(table->due_from, index) : index;
    count_trial(table, trial, 1);
    best_scores_set(&table->means, index, trial->misses_require ? NAN : trial->mean);
    best_scores_set(&table->finalists, index, may_be_finalist(trial) ? trial->first.value : NAN);
    table->totals_are_current = false;
}

static void mark_added(struct trial_table *table, struct repeated_trial *trial,
                       const struct task_record *task)
{
    count_trial(table, trial, -1);
    trial->is_added = true;
    trial->is_allowed = space_has_parameters(&table->spec->searched, trial->configuration);
    xstrset(&trial->spellings, task->spellings);
    count_trial(table, trial, 1);
}

const struct repeated_trial *trial_table_tell(struct trial_table *table,
                                              const struct task_record *task)
{
    if (!trial_table_find(table, task->id))
        add_task(table, task);
    struct repeated_trial *trial = table->owners[task->id - 1];
    if (task->is_added && !trial->is_added)
        mark_added(table, trial, task);
    struct repeat *repeat = &trial->tasks[trial->task_count - 1];
    while (repeat->task != task->id)
        repeat--;
    repeat->state = task->state;
    repeat->steering = task->steering;
    repeat->value = task->value;
    repeat->spent_ms = task->spent_ms;
    xstrset(&repeat->measures, task->measures);
    refresh(table, trial);
    if (task->id == trial->first.task && table->spec->stopping.kind != STOPPING_NONE &&
        task->state != TASK_PENDING && task->state != TASK_RUNNING) {
        buf_set_len(&trial->first_curve, 0);
        buf_add(&trial->first_curve, buf_str(&task->curve), task->curve.len);
    }
    return trial;
}

void trial_table_retry_failed(struct trial_table *table)
{
    for (size_t i = 0; i < table->len; i++) {
        struct repeated_trial *trial = table->trials[i];
        for (size_t k = 0; k < trial->task_count; k++)
            if (trial->tasks[k].state == TASK_FAILED)
                trial->tasks[k].state = TASK_PENDING;
        refresh(table, trial);
    }
}

static const struct repeated_trial *find_next_due(struct trial_table *table)
{
    while (count_due(table->spec, table->trials[table->due_from]) == 0)
        table->due_from++;
    return table->trials[table->due_from];
}

static void count_finalists(struct trial_table *table)
{
    struct trial_totals *totals = &table->totals;
    size_t len = best_scores_settle(&table->finalists);
    for (size_t i = 0; i < len; i++) {
        const struct repeated_trial *trial = table->trials[table->finalists.ids[i]];
        totals->finalist_ms += trial->first.spent_ms / (int64_t)len;
        if (!totals->best && !trial->is_complete &&
            (trial->state == TASK_SUCCEEDED || !task_state_has_ended(trial->state))) {
            totals->best = trial;
            totals->best_value = trial->first.value;
        }
        int64_t missing = count_missing(table->spec, trial);
        if (missing == 0 || (!totals->has_reached_target && count_due(table->spec, trial) > 0))
            continue;
        if (!totals->next_final || (trial_was_repeated(trial) && totals->final_begun == 0))
            totals->next_final = trial;
        totals->final += missing;
        totals->final_begun += trial_was_repeated(trial) ? missing : 0;
    }
}

const struct trial_totals *trial_table_totals(struct trial_table *table)
{
    struct trial_totals *totals = &table->totals;
    if (table->totals_are_current)
        return totals;
    *totals = table->counts;
    totals->best = best_scores_settle(&table->means) ? table->trials[table->means.ids[0]] : NULL;
    totals->best_value = totals->best ? totals->best->mean : NAN;
    totals->has_reached_target =
        totals->best && reaches_target(&table->spec->metric, totals->best_value);
    if (totals->has_reached_target)
        totals->due = totals->waiting = 0;
    totals->next_due = totals->due > 0 ? find_next_due(table) : NULL;
    count_finalists(table);
    table->totals_are_current = true;
    return totals;
}

bool trial_table_wants_more(struct trial_table *table, const struct repeated_trial *trial)
{
    return !trial_table_totals(table)->has_reached_target &&
           count_due(table->spec, trial) + count_waiting(table->spec, trial) > 0;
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
