#include "metric/same_model.h"

#include "metric/parse/vocabulary.h"

static const struct report *last_report(const struct series *series)
{
    return &series->reports[series->curve.len - 1];
}

static bool has_own_counter(const struct journal *journal, const struct report *report)
{
    return (report->counters & (WORD_EPOCH | WORD_STEP)) ||
           journal->kinds[report->kind].step_field >= 0;
}

/* Rows are in the order in which they were written only within one stream. */
static bool share_stream(const struct journal *journal, const struct report *a,
                         const struct report *b)
{
    return journal->kinds[a->kind].stream == journal->kinds[b->kind].stream;
}

/* Returns the index of the last report that is not ahead of `wanted`, or else 0. */
static size_t find_by_counter(const struct series *series, const struct report *wanted)
{
    size_t found = 0;
    for (size_t i = 0; i < series->curve.len; i++) {
        const struct report *report = &series->reports[i];
        if (report->wandb_run == wanted->wandb_run &&
            script_progress_compare(&report->progress, &wanted->progress) <= 0)
            found = i;
    }
    return found;
}

/* Returns the index of the last report up to the row, or else 0. */
static size_t find_by_row(const struct series *series, int64_t row)
{
    size_t found = 0;
    while (found + 1 < series->curve.len && series->reports[found + 1].row <= row)
        found++;
    return found;
}

/* A line without a counter of its own has the last one that was printed, which may be that of the
 * epoch before, and a file may count from 0 where the output counts from 1. So equally long series
 * are paired by position, unless their lines say otherwise themselves. */
static size_t find_partner(const struct journal *journal, const struct series *scored, size_t index,
                           const struct series *other)
{
    const struct report *wanted = &scored->reports[index];
    size_t nearest = find_by_row(other, wanted->row);
    const struct report *sample = &other->reports[nearest];
    if (sample->row == wanted->row)
        return nearest;
    if (share_stream(journal, wanted, sample) && has_own_counter(journal, wanted) &&
        has_own_counter(journal, sample))
        return find_by_counter(other, wanted);
    if (scored->curve.len == other->curve.len)
        return index;
    if (script_progress_is_known(&wanted->progress) && script_progress_is_known(&sample->progress))
        return find_by_counter(other, wanted);

    /* If each epoch prints the other metric second, its value comes before the next report. */
    if (other->reports[0].row < scored->reports[0].row)
        return nearest;
    return find_by_row(other, wanted == last_report(scored) ? INT64_MAX : wanted[1].row - 1);
}

static bool lies_outside(const struct journal *journal, const struct series *scored,
                         const struct series *other)
{
    return share_stream(journal, scored->reports, other->reports) &&
           !has_own_counter(journal, other->reports) &&
           (other->reports[0].row > last_report(scored)->row ||
            last_report(other)->row < scored->reports[0].row);
}

double same_model_value(const struct journal *journal, const struct series *scored, bool maximize,
                        bool use_last, const struct series *other)
{
    if (scored->curve.len < 2 || lies_outside(journal, scored, other))
        return series_score(other, maximize, true).value;
    size_t count;
    AUTO_FREE struct score *folds = series_score_folds(scored, maximize, use_last, &count);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += other->curve.points[find_partner(journal, scored, folds[i].index, other)].value;
    return sum / (double)count;
}
