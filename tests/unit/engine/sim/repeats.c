#include "repeats.h"

#include <inttypes.h>
#include <math.h>

#define SEEDS 3

int64_t repeats_draw(struct world *world, struct buf *keys)
{
    buf_adds(keys, "repeats: {seed: [0, 1, 2]}\n");
    if (world_one_in(world, 2))
        buf_addf(keys, "confirm: %" PRId64 "\n", 1 + world_pick(world, 3));
    return 1 + world_pick(world, MAX_TASKS / SEEDS);
}

struct tally {
    struct tallied_trial {
        double x;
        double values[SEEDS]; /* NaN unless it succeeded */
        int64_t made;
        bool is_cancelled;
    } trials[MAX_TASKS];
    int64_t len;
};

static bool tally_task(void *context, void *record)
{
    struct tally *tally = context;
    const struct task_record *row = record;
    AUTO_JSON json_t *params = json_loads(row->params, 0, NULL);
    struct tallied_trial *trial = tally->trials;
    while (trial < tally->trials + tally->len && trial->x != json_get_real(params, "x"))
        trial++;
    if (trial == tally->trials + tally->len)
        tally->trials[tally->len++] =
            (struct tallied_trial){ json_get_real(params, "x"), .values = { NAN, NAN, NAN } };
    int64_t seed = json_get_int(params, "seed");
    assert_int_equal(seed, trial->made++);
    assert_true(seed == 0 || row->state != TASK_PRUNED);
    trial->is_cancelled |= task_is_cancelled_by_hand(row);
    trial->values[seed] = row->state == TASK_SUCCEEDED ? row->value : NAN;
    return true;
}

static bool is_finalist(const struct tally *tally, const struct tallied_trial *trial,
                        int64_t places)
{
    for (int64_t i = 0; i < tally->len; i++)
        places -= !tally->trials[i].is_cancelled && tally->trials[i].values[0] > trial->values[0];
    return places > 0 && !isnan(trial->values[0]);
}

void repeats_check_outcome(struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    const struct spec *spec = world->fixture->spec;
    struct tally tally = { 0 };
    fixture_query(world->fixture, QUERY_TASKS_AFTER, PREPARE_TASK, tally_task, &tally);

    int64_t trials_ms = engine->run.elapsed_ms - engine->run.batch.finish.elapsed_ms;
    bool is_out_of_time = spec->budget.time_ms && trials_ms >= spec->budget.time_ms;
    double best_mean = NAN;
    double best_unrepeated = NAN;
    for (const struct tallied_trial *trial = tally.trials; trial < tally.trials + tally.len;
         trial++) {
        best_mean =
            fmax(best_mean, (trial->values[0] + trial->values[1] + trial->values[2]) / SEEDS);
        bool is_wanted = is_finalist(&tally, trial, spec->repeats.confirm);
        if (trial->is_cancelled)
            continue;
        if (is_wanted && is_out_of_time && trial->made == 1)
            best_unrepeated = fmax(best_unrepeated, trial->values[0]);
        else if (spec->repeats.confirm)
            assert_true(trial->made == SEEDS || !is_wanted);
        else if (spec->stopping.kind != STOPPING_NONE && isnan(trial->values[0]) && trial->x >= 0)
            assert_int_equal(trial->made, 1);
        else
            assert_true(trial->made == SEEDS || engine_reached_target(engine));
    }
    struct best_result best = engine_best(engine);
    double expected = isnan(best_mean) ? best_unrepeated : best_mean;
    assert_true(best.task ? fabs(best.value - expected) < 1e-9 : isnan(expected));
    assert_int_equal(engine_reached_target(engine), spec->metric.has_target && !isnan(best_mean) &&
                                                        best.value >= spec->metric.target);
    assert_true(tally.len == spec->run_cap + world->trials_added || engine_reached_target(engine) ||
                engine_exhausted_budget(engine));
    const int64_t *counts = engine->run.counts;
    bool has_failed = counts[TASK_FAILED] > 0 || (counts[TASK_DIVERGED] > 0 && !best.task) ||
                      engine->run.batch.finish.state == FINISH_FAILED;
    if (counts[TASK_FAILED] > 0 || engine->run.batch.cancelled_by_hand == 0)
        assert_int_equal(engine->run.state, has_failed ? RUN_FAILED : RUN_SUCCEEDED);
}
