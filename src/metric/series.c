#include "metric/series.h"

#include <math.h>

#include "metric/parse/vocabulary.h"
#include "metric/resume_alignment.h"

#define MAX_WANDB_RUNS 10000

static size_t count_up_to(const struct series *series, int64_t row)
{
    size_t count = series->curve.len;
    while (count > 0 && series->reports[count - 1].row > row)
        count--;
    return count;
}

/* Returns how many reports the restored checkpoint accounts for, given the next one. */
static size_t count_restored(const struct series *series, const struct script_progress *next)
{
    size_t count = count_up_to(series, series->restart.kept_row);
    if (!series->restart.awaits_report || count == series->curve.len)
        return count;
    const struct script_progress *awaited = &series->reports[count].progress;
    return count + (script_progress_compare(awaited, next) != 0);
}

static void restart(struct series *series, const struct journal_restart *next)
{
    struct journal_restart before = series->restart;
    series->restart = *next;
    if (series->is_resuming && next->kept_row > before.kept_row) {
        series->restart.kept_row = before.kept_row; /* The attempt between added no work. */
        series->restart.awaits_report = before.awaits_report;
    }
    if (next->from_scratch)
        series->curve.len = 0;
    series->has_reported = false;
    series->is_resuming = series->has_earlier = series->curve.len > 0;
    series->unconfirmed = series->resumed_at = 0;
}

static bool have_counters_restarted(const struct series *series)
{
    for (size_t i = 1; i < series->curve.len; i++) {
        if (script_progress_compare(&series->reports[i].progress,
                                    &series->reports[i - 1].progress) < 0)
            return true;
    }
    return false;
}

/* Counters that are back at their start may belong to a new fold. So they do not drop the reports
 * that a checkpoint accounts for, unless the script may have ignored the restored files. */
static void drop_redone_reports(struct series *series, const struct script_progress *progress)
{
    size_t len = series->curve.len;
    size_t restored = count_restored(series, progress);
    if (len > 0 && script_progress_is_known(&series->reports[len - 1].progress) &&
        !script_progress_is_known(progress))
        return; /* This report is outside the script's loop, and shows nothing. */
    size_t done = 0;
    bool has_counters = len > 0 && script_progress_is_known(&series->reports[len - 1].progress);
    for (; has_counters && done < len; done++) {
        const struct script_progress *earlier = &series->reports[done].progress;
        if (script_progress_is_known(earlier) && script_progress_compare(earlier, progress) >= 0)
            break;
    }
    bool is_certain =
        (done > 0 || !isnan(progress->named_step)) && !have_counters_restarted(series);
    bool is_ignored = done == 0 && series->restart.may_ignore;
    series->curve.len = has_counters && (is_certain || is_ignored) ? done : MAX(done, restored);
    series->unconfirmed = done == 0 ? series->curve.len : 0;
    series->resumed_at = series->curve.len;
    series->is_resuming = false;
}

static void start_over(struct series *series)
{
    struct curve *curve = &series->curve;
    size_t dropped = series->has_reported ? series->unconfirmed : curve->len;
    if (dropped == 0)
        return;
    double steps = curve->points[dropped - 1].step;
    curve->len -= dropped;
    for (size_t i = 0; i < curve->len; i++) {
        curve->points[i] = curve->points[dropped + i];
        curve->points[i].step -= steps;
        series->reports[i] = series->reports[dropped + i];
    }
    series->unconfirmed = series->resumed_at = 0;
    series->is_resuming = false;
}

bool series_in_same_fold(const struct report *a, const struct report *b)
{
    return a->wandb_run == b->wandb_run &&
           !script_progress_changes_fold(&a->progress, &b->progress);
}

static bool replaces(const struct report *new, const struct report *last)
{
    if (!series_in_same_fold(last, new))
        return false;
    if (!isnan(new->progress.named_step))
        return new->progress.named_step == last->progress.named_step;
    return new->position > last->position &&
           !islessgreater(new->progress.epoch, last->progress.epoch);
}

static double next_step(const struct series *series, const struct report *new, int64_t dropped)
{
    size_t len = series->curve.len;
    double named_step = new->progress.named_step;
    if (len == 0)
        return isnan(named_step) ? (double)(1 + dropped) : named_step;
    double last = series->curve.points[len - 1].step;
    double last_named = series->reports[len - 1].progress.named_step;
    if (isnan(named_step))
        return last + 1 + (isnan(new->position) ? (double)dropped : 0);
    if (isnan(last_named) || named_step <= last_named)
        return fmax(named_step, last + 1);
    return last == last_named ? named_step : last + (named_step - last_named);
}

static void read_folds(struct report *report, const struct line_kind *kind, const double *values)
{
    int field = kind->origin == FROM_LOGGER ? line_kind_find_field(kind, FIELD_WANDB_RUN) : -1;
    report->wandb_run = field < 0 ? 1 : (int)fmin(fmax(values[field], 0), MAX_WANDB_RUNS);
    report->counters = line_kind_counters(kind);
}

/* A logger has one curve for each name, so the mean over the folds follows their own reports. */
static bool is_total_of_folds(const struct series *series, const struct report *new)
{
    bool is_own_run = new->wandb_run == 0;
    bool has_folds = false;
    size_t len = series->curve.len;
    if (len > 0 && !new->counters &&
        series->reports[len - 1].counters &&have_counters_restarted(series))
        return true;
    for (size_t i = series->curve.len; i-- > 0;) {
        const struct report *earlier = &series->reports[i];
        if (is_own_run ? earlier->wandb_run == 0
                       : (new->counters &WORD_FOLD) || !(earlier->counters & WORD_FOLD))
            return false;
        has_folds |= !series_in_same_fold(&series->reports[0], earlier);
    }
    return has_folds;
}

static void add_report(struct series *series, const struct journal *journal,
                       const struct journal_row *row, size_t field)
{
    const struct line_kind *kind = &journal->kinds[row->kind].kind;
    series->row_count += 1 + row->dropped;
    struct report new = { row->number,     series->row_count, row->kind,          row->at_ms,
                          row->written_ms, row->progress,     .best_so_far = NAN, .position = NAN };
    if (field + 1 < kind->field_count &&
        (vocabulary_role(span_of(kind->fields[field + 1].name)) & WORD_BEST))
        new.best_so_far = row->values[field + 1];
    if (kind->fields[field].form & VALUE_RUNNING_MEAN) {
        new.position = journal_value_of_form(journal, row, VALUE_POSITION);
        new.is_partial = new.position + 1 < kind->total;
    }
    bool counts_steps = journal_value_of_form(journal, row, VALUE_POSITION) == row->progress.step;
    new.step_total = counts_steps ? kind->total : NAN;
    read_folds(&new, kind, row->values);
    if (series->is_resuming)
        drop_redone_reports(series, &row->progress);
    if (kind->origin == FROM_LOGGER && is_total_of_folds(series, &new))
        series->curve.len = series->unconfirmed = series->resumed_at = 0;
    series->has_reported = true;
    series->is_downsampled |= row->dropped > 0;

    /* Reports from before the first `metric.step` were numbered, and real steps replace them. */
    struct curve *curve = &series->curve;
    while (curve->len > 0 && isnan(series->reports[curve->len - 1].progress.named_step) &&
           curve->points[curve->len - 1].step >= new.progress.named_step)
        curve->len--;
    if (curve->len == 0 || !replaces(&new, &series->reports[curve->len - 1])) {
        double step = next_step(series, &new, row->dropped);
        series->reports = xgrow(series->reports, curve->len, sizeof(new));
        PUSH(curve->points, curve->len, ((struct point){ .step = step }));
    }
    curve->points[curve->len - 1].value = row->values[field];
    series->reports[curve->len - 1] = new;
    series->unconfirmed = MIN(series->unconfirmed, curve->len);
}

bool series_add_entry(struct series *series, const struct journal *journal,
                      const struct journal_entry *entry)
{
    switch (entry->type) {
    case ENTRY_RESTART:
        restart(series, &entry->restart);
        break;
    case ENTRY_STARTED_OVER:
        start_over(series);
        break;
    case ENTRY_SAVE:
        break;
    case ENTRY_ROW:
        if (entry->row.kind >= series->fields.len || series->fields.items[entry->row.kind] < 0)
            break;
        add_report(series, journal, &entry->row, (size_t)series->fields.items[entry->row.kind]);
        return true;
    }
    return false;
}

void series_build(struct series *series, const struct journal *journal,
                  const struct line_choice *choice, const struct metric_query *query)
{
    series_free(series);
    line_choice_apply(choice, journal, query, &series->fields);
    struct resume_alignment aligned = resume_alignment_find(journal, &series->fields);
    series->is_doubtful = aligned.is_doubtful;
    series->reports_first = aligned.reports_first;
    struct journal_cursor cursor = { 0 };
    size_t restarts = 0;
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type == ENTRY_RESTART && restarts < aligned.len) {
            int64_t kept_row = aligned.kept_rows[restarts++];
            entry.restart.kept_row = kept_row < 0 ? entry.restart.kept_row : kept_row;
        }
        series_add_entry(series, journal, &entry);
    }
    free(aligned.kept_rows);
}

bool series_may_have_duplicates(const struct series *series)
{
    return series->is_resuming || (series->restart.may_ignore && series->unconfirmed > 0);
}

void series_drop_partial(struct series *series)
{
    if (series->curve.len > 1 && series->reports[series->curve.len - 1].is_partial)
        series->curve.len--;
}

double series_step(const struct series *series, size_t index, enum step_unit unit)
{
    const struct script_progress *progress = &series->reports[index].progress;
    return unit == UNIT_EPOCH  ? progress->epoch
           : unit == UNIT_STEP ? progress->step
                               : series->curve.points[index].step;
}

bool series_rises(const struct series *series, enum step_unit unit)
{
    double last = -INFINITY;
    for (size_t i = 0; i < series->curve.len; i++) {
        double step = series_step(series, i, unit);
        if (!(step > last))
            return false;
        last = step;
    }
    return true;
}

enum step_unit series_unit(const struct series *series)
{
    size_t len = series->curve.len;
    if (len > 0 && !isnan(series->reports[len - 1].progress.named_step))
        return UNIT_NAMED;
    if (len > 0 && series_rises(series, UNIT_EPOCH))
        return UNIT_EPOCH;
    return len > 0 && series_rises(series, UNIT_STEP) ? UNIT_STEP : UNIT_REPORT;
}

void series_free(struct series *series)
{
    free(series->fields.items);
    free(series->reports);
    curve_free(&series->curve);
    *series = (struct series){ 0 };
}
