#include "stopping/auto/promotion.h"

#include <math.h>

#include "stopping/auto/forecast.h"

/* Of so many trials at each rung one goes on, while the rung has not misled. Far more do in all,
 * since a search improves and its later trials outrank the earlier ones. The last rung is lenient,
 * so that a model is finished early. */
static const double trials_per_place[AUTO_RUNGS] = { 7, 7, 3 };

/* A trial that is stopped gets no second chance, so the rungs are then no stricter than this. */
#define TRIALS_PER_FINAL_PLACE 4

/* A rung that has misled lets trials go on from this much further down than its winners stood. */
#define DEPTH_MARGIN 1.25

/* In a sweep of at most so many trials, losing the best costs more than finishing another. */
#define FEW_TRIALS 64

/* So many trials behind the last place are worth the disk that their checkpoints take. */
#define RUNNERS_UP 32

/* With so many slots, one can be spared for the best trial so far, however few it has beaten. */
#define MANY_SLOTS 4

/* Ties mean nothing at a rung that fewer trials have reached. */
#define FEWEST_TIED 4

/* How many earlier trials with the same score are compared with a trial. */
#define MOST_COMPARED 8

/* True once a new trial could no longer finish within the budget. */
static bool is_budget_ending(const struct rung_table *table, const struct outlook *outlook)
{
    const struct auto_trial *leader = table->so_far.entries[0].trial;
    double training_ms = rung_table_length(table, leader) * leader->extent.step_ms;
    return (double)outlook->work_left_ms < (double)outlook->slots * training_ms;
}

/* False if the user chose the first trial, or may want to know how that very point does. */
static bool starts_at_random(const struct rung_table *table)
{
    return table->is_continuous && !table->spec->try_first && !table->spec->warm_start;
}

size_t promotion_places(const struct rung_table *table, size_t rung, const struct outlook *outlook,
                        bool is_final)
{
    double count = (double)table->rungs[rung].len;
    if (count == 0)
        return 0;
    double per_place = fmin(trials_per_place[rung], is_final ? TRIALS_PER_FINAL_PLACE : INFINITY);
    double misled_share = DEPTH_MARGIN * forecast_depth_of_winners(table, rung);
    double places = floor(fmax(count / per_place, count * misled_share));

    /* Waiting for more trials is of no use to one that would be stopped. But a random first one
     * has beaten nobody, and finishing it would cost as much as a look at two dozen others. Only
     * a trial that finishes can end a guess at the length. */
    bool is_very_first = rung == 0 && count == 1 && starts_at_random(table);
    if ((is_final && !is_very_first) || table->reach.is_guess || outlook->slots >= MANY_SLOTS)
        places = fmax(places, 1);
    bool has_few = outlook->trials_left <= FEW_TRIALS - (int64_t)table->len;
    if (outlook->trials_left == 0 || (is_final && has_few) || is_budget_ending(table, outlook))
        places = fmax(places, round(sqrt(count)));
    return (size_t)fmin(places, count);
}

/* True if an earlier trial had the same curve up to this one's highest rung. */
static bool is_copy(const struct rung_table *table, const struct auto_trial *trial)
{
    size_t rung = trial->rungs - 1;
    const struct trial_order *order = &table->rungs[rung];
    size_t first = trial_order_count_better(order, trial->scores[rung]);
    double mark = rung_table_rung(table, trial, rung);
    for (size_t i = first; i < first + MOST_COMPARED && order->entries[i].trial != trial; i++) {
        const struct auto_trial *other = order->entries[i].trial;
        if (rung_table_length(table, other) == rung_table_length(table, trial) &&
            curve_sketch_agree(&other->sketch, &trial->sketch, mark))
            return true;
    }
    return false;
}

/* True if most trials tie for the first place, as when the parameters only act later. */
static bool is_undecided(const struct trial_order *order)
{
    return order->len >= FEWEST_TIED &&
           order->entries[0].score == order->entries[order->len / 2].score;
}

enum merit promotion_merit(const struct rung_table *table, const struct auto_trial *trial,
                           size_t places)
{
    const struct trial_order *order = &table->rungs[trial->rungs - 1];
    double score = trial->scores[trial->rungs - 1];
    size_t rank = trial_order_count_before(order, score, trial->task);
    if (isinf(score))
        return MERIT_HOPELESS;
    if (score == order->entries[0].score && is_undecided(order))
        return MERIT_DESERVING;

    /* Among listed values a copy is common and may still part from its original, as when only the
     * epoch of a decay differs. So it shares the original's place. */
    if (!table->is_continuous && is_copy(table, trial))
        rank = trial_order_count_better(order, score);
    if (table->so_far.entries[0].trial == trial)
        rank = 0;
    if (rank < places)
        return MERIT_DESERVING;
    return rank < places + RUNNERS_UP ? MERIT_DOUBTFUL : MERIT_HOPELESS;
}

/* The further a trial has come, the sooner it gives a model. `b` may be NULL. */
static bool comes_before(const struct auto_trial *a, const struct auto_trial *b)
{
    if (!b || a->rungs != b->rungs)
        return !b || a->rungs > b->rungs;
    return a->rungs > 0 && a->scores[a->rungs - 1] < b->scores[b->rungs - 1];
}

const struct auto_trial *promotion_last_hope(const struct rung_table *table,
                                             const struct outlook *outlook)
{
    const struct trial_order *open[] = { &table->running, &table->paused };
    const struct auto_trial *first = NULL;
    if (outlook->trials_left > 0 || table->finished.len > 0)
        return NULL;
    for (size_t k = 0; k < ARRAY_LEN(open); k++)
        for (size_t i = 0; i < open[k]->len; i++)
            if (comes_before(open[k]->entries[i].trial, first))
                first = open[k]->entries[i].trial;
    return first;
}

/* A paused trial is before its first rung if the rungs have moved since. */
struct review promotion_review(const struct rung_table *table, const struct outlook *outlook)
{
    struct review review = { 0 };
    const struct auto_trial *last_hope = promotion_last_hope(table, outlook);
    for (size_t rung = 0; rung < AUTO_RUNGS && table->paused.len > 0; rung++)
        review.places[rung] = promotion_places(table, rung, outlook, false);
    for (size_t i = 0; i < table->paused.len; i++) {
        const struct auto_trial *trial = table->paused.entries[i].trial;
        enum merit merit = trial->rungs == 0 || trial == last_hope
                               ? MERIT_DESERVING
                               : promotion_merit(table, trial, review.places[trial->rungs - 1]);
        if (merit == MERIT_DESERVING && comes_before(trial, review.next))
            review.next = trial;
        if (merit == MERIT_HOPELESS)
            review.hopeless = trial;
    }
    review.may_resume = review.next && (outlook->work_left_ms > 0 || review.next == last_hope);
    return review;
}
