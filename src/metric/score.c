#include "metric/score.h"

#include <math.h>

struct fold {
    const struct report *last;
    struct score score;
};

/* Concurrent W&B runs interleave their reports. Other folds come one after another. */
static struct fold *find_fold(struct fold *folds, size_t count, const struct report *report)
{
    while (count > 0 && folds[count - 1].last->wandb_run != report->wandb_run)
        count--;
    return count > 0 && series_in_same_fold(folds[count - 1].last, report) ? &folds[count - 1]
                                                                           : NULL;
}

/* A script that prints only some steps may also print the best value of all steps. A "best" field
 * is such a value, and not the best epoch, if it equals the metric in the first report. */
static double best_at(const struct series *series, size_t index, bool maximize)
{
    double value = series->curve.points[index].value;
    double so_far = series->reports[index].best_so_far;
    bool is_the_metrics = series->reports[0].best_so_far == series->curve.points[0].value;
    return is_the_metrics && value_is_better(so_far, value, maximize) ? so_far : value;
}

struct score *series_score_folds(const struct series *series, bool maximize, bool use_last,
                                 size_t *count)
{
    AUTO_FREE struct fold *folds = NULL;
    size_t len = 0;
    for (size_t i = 0; i < series->curve.len; i++) {
        struct score own = { use_last ? series->curve.points[i].value
                                      : best_at(series, i, maximize),
                             i };
        struct fold *fold = find_fold(folds, len, &series->reports[i]);
        if (!fold) {
            PUSH(folds, len, ((struct fold){ &series->reports[i], own }));
            continue;
        }
        fold->last = &series->reports[i];
        if (use_last || value_is_better(own.value, fold->score.value, maximize))
            fold->score = own;
    }
    struct score *scores = xcalloc(len + 1, sizeof(*scores));
    for (size_t i = 0; i < len; i++)
        scores[i] = folds[i].score;
    *count = len;
    return scores;
}

struct score series_score(const struct series *series, bool maximize, bool use_last)
{
    size_t count;
    AUTO_FREE struct score *folds = series_score_folds(series, maximize, use_last, &count);
    struct score best = { NAN, 0 };
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += folds[i].value;
        if (use_last || value_is_better(folds[i].value, best.value, maximize))
            best = folds[i];
    }
    return (struct score){ count > 0 && isfinite(sum) ? sum / (double)count : NAN, best.index };
}
