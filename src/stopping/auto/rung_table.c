#include "stopping/auto/rung_table.h"

#include <math.h>
#include <string.h>

/* Each rung is this many times later than the one before, and so is the end. */
#define RUNG_SPACING 3

/* Until a length is known, trials are taken to make at least this many reports. */
#define GUESSED_REPORTS 54

/* A share is rounded to a mark out of so many, so that the rungs seldom move. */
#define SHARE_STEPS 65536

/* From this position on, a curve has enough points to show how fast it improves. */
#define FIRST_WITH_TREND 2

struct rung_table rung_table_make(const struct spec *spec)
{
    return (struct rung_table){ spec, .is_continuous = space_grid_size(&spec->space) == 0,
                                .reach = { GUESSED_REPORTS, 1, true } };
}

static size_t count_before(const struct rung_table *table, int64_t task)
{
    size_t low = 0;
    size_t high = table->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->trials[middle]->task < task)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct auto_trial *rung_table_find(const struct rung_table *table, int64_t task)
{
    size_t at = count_before(table, task);
    return at < table->len && table->trials[at]->task == task ? table->trials[at] : NULL;
}

struct auto_trial *rung_table_find_or_add(struct rung_table *table, int64_t task)
{
    size_t at = count_before(table, task);
    if (at < table->len && table->trials[at]->task == task)
        return table->trials[at];
    struct auto_trial *trial = xmalloc(sizeof(*trial));
    *trial = (struct auto_trial){ .task = task,
                                  .extent = { NAN, NAN },
                                  .score = NAN,
                                  .final_score = NAN,
                                  .end = NAN,
                                  .as_paused = NAN,
                                  .as_running = NAN };
    for (size_t rung = 0; rung < AUTO_RUNGS; rung++)
        trial->scores[rung] = NAN;
    table->trials = xgrow(table->trials, table->len, sizeof(struct auto_trial *));
    struct auto_trial **slot = &table->trials[at];
    memmove(slot + 1, slot, (table->len++ - at) * sizeof(struct auto_trial *));
    return *slot = trial;
}

double rung_table_position(const struct auto_trial *trial)
{
    return curve_sketch_position(&trial->sketch, trial->sketch.last.step);
}

static double announced_length(const struct auto_trial *trial)
{
    return curve_sketch_position(&trial->sketch, trial->extent.last_step);
}

double rung_table_length(const struct rung_table *table, const struct auto_trial *trial)
{
    double announced = announced_length(trial);
    return isnan(announced) ? table->reach.position : announced * table->reach.share;
}

double rung_table_rung(const struct rung_table *table, const struct auto_trial *trial, size_t rung)
{
    double share = pow(RUNG_SPACING, (double)rung - AUTO_RUNGS);
    double mark = curve_sketch_mark(share * rung_table_length(table, trial));
    int64_t min_iter = table->spec->stopping.min_iter;
    double earliest = min_iter ? curve_sketch_position(&trial->sketch, (double)min_iter) : 0;
    return mark >= earliest ? mark : curve_sketch_mark_from(earliest);
}

const struct sketch_point *rung_table_rung_point(const struct rung_table *table,
                                                 const struct auto_trial *trial)
{
    return curve_sketch_at(&trial->sketch, rung_table_rung(table, trial, trial->rungs - 1), true);
}

/* A trial is worth no more than its last report if that is what counts, or if it has diverged. */
static double score_of(const struct rung_table *table, const struct sketch_point *point)
{
    return table->spec->metric.use_last || isinf(point->score) ? point->score : point->best;
}

/* The best value alone would favour an unsteady trial, and the latest alone is noisy. A trial is
 * expected to gain again what it gained in the second half of its time so far. */
static double score_at(const struct rung_table *table, const struct auto_trial *trial, double mark)
{
    bool with_last = table->revising == 0 || trial->state == STOPPER_FINISHED;
    const struct sketch_point *point = curve_sketch_at(&trial->sketch, mark, with_last);
    if (!point)
        return NAN;
    double score =
        isinf(point->score) ? point->best : score_of(table, point) / 2 + point->score / 2;
    double gain =
        curve_sketch_at(&trial->sketch, curve_sketch_mark(mark / 2), true)->best - point->best;
    return mark >= FIRST_WITH_TREND && isfinite(score - gain) ? score - gain : score;
}

static void set_score(struct trial_order *order, const struct auto_trial *trial, double *field,
                      double score)
{
    trial_order_move(order, *field, (struct ranked){ score, trial->task, trial });
    *field = score;
}

static void rank_at_rungs(struct rung_table *table, struct auto_trial *trial)
{
    trial->rungs = 0;
    for (size_t rung = 0; rung < AUTO_RUNGS; rung++) {
        double score = score_at(table, trial, rung_table_rung(table, trial, rung));
        set_score(&table->rungs[rung], trial, &trial->scores[rung], score);
        trial->rungs += !isnan(score);
    }
}

static void rank_overall(struct rung_table *table, struct auto_trial *trial)
{
    const struct curve_sketch *sketch = &trial->sketch;
    double score = sketch->count > 0 ? score_of(table, &sketch->last) : NAN;
    bool has_finished = trial->state == STOPPER_FINISHED && isfinite(score);
    set_score(&table->so_far, trial, &trial->score, score);
    set_score(&table->finished, trial, &trial->final_score, has_finished ? score : NAN);
    set_score(&table->paused, trial, &trial->as_paused, trial->state == STOPPER_PAUSED ? 0 : NAN);
    set_score(&table->running, trial, &trial->as_running,
              trial->state == STOPPER_RUNNING ? 0 : NAN);
    if (!isnan(trial->end))
        sorted_scores_remove(&table->ends, trial->end);
    trial->end = has_finished ? sketch->last.step : NAN;
    if (has_finished)
        sorted_scores_add(&table->ends, trial->end);
    table->revising -= trial->revises_steps;
    trial->revises_steps = sketch->revised_steps > 1;
    table->revising += trial->revises_steps;
}

/* The guess rises in whole rungs, so that the rungs that remain stay where they were. */
static double guess_length(const struct auto_trial *leader)
{
    const struct curve_sketch *sketch = &leader->sketch;
    double first = sketch->len > 0 ? curve_sketch_position(sketch, sketch->points[0].step)
                                   : rung_table_position(leader);
    double length = GUESSED_REPORTS * fmax(first, 1);
    while (length < rung_table_position(leader))
        length *= RUNG_SPACING;
    return length;
}

/* It goes by the best trial that has finished, since a poor one may have given up early. If a
 * better one has gone further, that counts. */
static struct reach find_reach(const struct rung_table *table)
{
    if (table->so_far.len == 0)
        return (struct reach){ GUESSED_REPORTS, 1, true };
    const struct auto_trial *leader = table->so_far.entries[0].trial;
    if (table->finished.len == 0) {
        bool is_guess = isnan(announced_length(leader));
        return (struct reach){ is_guess ? guess_length(leader) : announced_length(leader), 1,
                               is_guess };
    }
    const struct auto_trial *best = table->finished.entries[0].trial;
    double position = fmax(rung_table_position(best), rung_table_position(leader));
    double share = rung_table_position(best) / announced_length(best);
    double leader_share = rung_table_position(leader) / announced_length(leader);
    share = isnan(share) ? 1 : fmin(fmax(share, leader_share), 1);
    return (struct reach){ curve_sketch_mark(position),
                           curve_sketch_mark(SHARE_STEPS * share) / SHARE_STEPS, false };
}

void rung_table_update(struct rung_table *table, struct auto_trial *trial)
{
    bool had_long_steps = table->revising > 0;
    struct reach old = table->reach;
    rank_overall(table, trial);
    table->reach = find_reach(table);
    rank_at_rungs(table, trial);
    if (table->reach.position == old.position && table->reach.share == old.share &&
        had_long_steps == (table->revising > 0))
        return;
    for (size_t i = 0; i < table->len; i++)
        rank_at_rungs(table, table->trials[i]);
}

void rung_table_free(struct rung_table *table)
{
    for (size_t i = 0; i < table->len; i++) {
        curve_sketch_free(&table->trials[i]->sketch);
        free(table->trials[i]);
    }
    free(table->trials);
    for (size_t rung = 0; rung < AUTO_RUNGS; rung++)
        trial_order_free(&table->rungs[rung]);
    trial_order_free(&table->so_far);
    trial_order_free(&table->finished);
    trial_order_free(&table->paused);
    trial_order_free(&table->running);
    sorted_scores_free(&table->ends);
}
