#include "stopping/auto/forecast.h"

#include <math.h>

/* How many of a rung's best trials are learnt from. */
#define EXAMPLES 16

/* The share of a rung's trials that it favours. */
#define FAVOURED_SHARE 0.25

static const struct trial_order *order_after(const struct rung_table *table, size_t rung)
{
    return rung + 1 < AUTO_RUNGS ? &table->rungs[rung + 1] : &table->finished;
}

/* It is NaN for a trial that finished before the rung. */
static double depth_at(const struct rung_table *table, size_t rung, const struct auto_trial *trial)
{
    const struct trial_order *order = &table->rungs[rung];
    if (rung >= trial->rungs)
        return NAN;
    return (double)trial_order_count_better(order, trial->scores[rung]) / (double)order->len;
}

static double depth_of_winner(const struct rung_table *table, size_t rung,
                              const struct trial_order *later)
{
    for (size_t i = 1; i < MIN(later->len, EXAMPLES); i++) {
        double winner = depth_at(table, rung, later->entries[0].trial);
        double loser = depth_at(table, rung, later->entries[i].trial);
        if (loser < winner && loser <= FAVOURED_SHARE)
            return winner;
    }
    return 0;
}

double forecast_depth_of_winners(const struct rung_table *table, size_t rung)
{
    double depth = 0;
    for (size_t later = rung; later < AUTO_RUNGS; later++)
        depth = fmax(depth, depth_of_winner(table, rung, order_after(table, later)));
    return depth;
}

/* Returns the median improvement of the best trials from this rung to the next, or to the end. */
static double usual_gain(const struct rung_table *table, size_t rung)
{
    const struct trial_order *later = order_after(table, rung);
    struct sorted_scores gains = { 0 };
    for (size_t i = 0; i < MIN(later->len, EXAMPLES); i++) {
        double gain = later->entries[i].trial->scores[rung] - later->entries[i].score;
        if (isfinite(gain))
            sorted_scores_add(&gains, gain);
    }
    double median = gains.len > 0 ? gains.scores[gains.len / 2] : 0;
    sorted_scores_free(&gains);
    return median;
}

/* `gains` holds what a trial is taken to gain from each rung to its end. */
static double final_score(const struct auto_trial *trial, const double *gains)
{
    if (!trial || trial->rungs == 0)
        return NAN;
    if (trial->state == STOPPER_FINISHED || isinf(trial->score))
        return trial->score;
    return trial->scores[trial->rungs - 1] - gains[trial->rungs - 1];
}

void forecast_final_scores(const struct rung_table *table, const int64_t *tasks, double *scores,
                           size_t len)
{
    double gains[AUTO_RUNGS + 1] = { 0 };
    for (size_t rung = AUTO_RUNGS; rung-- > 0;)
        gains[rung] = gains[rung + 1] + usual_gain(table, rung);
    for (size_t i = 0; i < len; i++)
        scores[i] = final_score(rung_table_find(table, tasks[i]), gains);
}
