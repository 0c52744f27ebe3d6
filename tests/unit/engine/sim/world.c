#include "world.h"

#include <inttypes.h>

#include "agent.h"
#include "repeats.h"

int64_t world_pick(struct world *world, int64_t count)
{
    return (int64_t)rng_up_to(&world->rng, (uint64_t)count - 1);
}

bool world_one_in(struct world *world, int64_t odds)
{
    return world_pick(world, odds) == 0;
}

/* The curves rise, and cross each other. */
static void draw_scores(struct world *world, bool pauses)
{
    for (int64_t task = 0; task <= world->tasks; task++) {
        double score = pauses ? (double)(-200 - world_pick(world, 20)) : 0;
        for (int64_t epoch = 1; epoch < world->epochs; epoch++) {
            score += pauses ? (double)world_pick(world, 10) : -1;
            world->scores[task][epoch] = score;
        }
    }
}

/* Most trials of a sweep behave alike. Without `metric.step`, a script that is interrupted and
 * ignores its checkpoint cannot be told from one that has begun its next fold. */
static void draw_pausing(struct world *world, bool has_step, struct buf *keys)
{
    static const enum script mix[] = {
        SCRIPT_CHECKPOINTS,  SCRIPT_CHECKPOINTS, SCRIPT_SAVES_FIRST, SCRIPT_RESUMES_ITSELF,
        SCRIPT_SAVES_SELDOM, SCRIPT_STARTS_OVER, SCRIPT_CANNOT_LOAD, SCRIPT_IGNORES_ITS_CHECKPOINT,
    };
    int64_t kinds = (int64_t)ARRAY_LEN(mix) - !has_step;
    enum script usual = mix[world_pick(world, kinds)];
    for (int64_t task = 1; task <= world->tasks; task++) {
        if (world->scripts[task] == SCRIPT_SUCCEEDS || !world_one_in(world, 8))
            world->scripts[task] = world_one_in(world, 8) ? mix[world_pick(world, kinds)] : usual;
    }
    buf_addf(keys, "early_terminate: {type: auto, max_iter: %" PRId64 "}\n", world->epochs);
    if (world_one_in(world, 4))
        buf_addf(keys, "budget: {time: %" PRId64 "m}\n", 1 + world_pick(world, 10));
}

/* It reports the run's metric, as a test of the winner may. */
static void draw_finish(struct world *world, struct buf *keys)
{
    static const enum script mix[] = { SCRIPT_SUCCEEDS, SCRIPT_CHECKPOINTS, SCRIPT_RESUMES_ITSELF,
                                       SCRIPT_IS_FLAKY, SCRIPT_FAILS };
    world->scripts[slot_of(FINISH_TASK)] = mix[world_pick(world, ARRAY_LEN(mix))];
    buf_addf(keys, "finish: {command: '%s', resources: {gpu: %" PRId64 "}}\n",
             world_one_in(world, 2) ? "test ${best.output_dir}" : "tell", world_pick(world, 3));
}

static struct fixture *draw_fixture(struct world *world, struct world_kind kind)
{
    bool pauses = kind.pauses;
    AUTO(buf_free) struct buf keys = { 0 };
    buf_addf(&keys, "parallel: %" PRId64 "\n", 1 + world_pick(world, 6));
    buf_addf(&keys, "retries: %" PRId64 "\n", world_pick(world, 3));
    world->prints_epoch = !world_one_in(world, pauses ? 10 : 3);
    const char *target = world_one_in(world, 8) ? ", target: 8" : "";
    bool has_step = world->prints_epoch && world_one_in(world, 2);
    buf_addf(&keys, "metric: {name: score, goal: maximize%s%s%s}\n",
             pauses && world_one_in(world, 2) ? "" : ", summary: last",
             has_step ? ", step: epoch" : "", target);
    if (pauses)
        draw_pausing(world, has_step, &keys);
    if (world_one_in(world, 4))
        buf_adds(&keys, "prepare: clean\n");
    if (kind.finishes)
        draw_finish(world, &keys);
    if (world->nodes)
        buf_addf(&keys, "nodes: %" PRId64 " # with room for %" PRId64 "\n", world->nodes,
                 world->capacity);
    else if (world_one_in(world, 3))
        buf_adds(&keys, "resources: {gpu: 0.25}\n");
    int64_t trials = kind.repeats ? repeats_draw(world, &keys) : world->tasks;
    world->trials_to_add = kind.adds ? world_pick(world, trials) : 0;
    trials -= world->trials_to_add;
    int64_t slots = 1 + world_pick(world, 3);
    buf_addf(&world->history, "%" PRId64 " trials, %" PRId64 " slots\n%s", trials, slots,
             buf_str(&keys));
    return fixture_new(trials, slots, buf_str(&keys));
}

static void draw_habits(struct world *world, int64_t seed)
{
    struct rng rng = rng_for(seed, 0, "habits");
    world->first_epoch = (int64_t)rng_up_to(&rng, 1);
    for (int64_t task = 1; task <= world->tasks; task++) {
        uint64_t bits = rng_up_to(&rng, 31);
        if (world->scripts[task] == SCRIPT_SAVES_FIRST)
            world->habits[task] = (struct habits){ bits & 1, bits & 2, bits & 4, bits & 8 };
        else if (world->scripts[task] == SCRIPT_SUCCEEDS && bits < 8)
            world->scripts[task] = SCRIPT_REPORTS_AT_END;
    }
}

struct world *world_new(int64_t seed, struct world_kind kind)
{
    static const enum script mix[] = {
        SCRIPT_SUCCEEDS,    SCRIPT_SUCCEEDS,       SCRIPT_CHECKPOINTS, SCRIPT_CHECKPOINTS,
        SCRIPT_IS_FLAKY,    SCRIPT_FAILS,          SCRIPT_DIVERGES,    SCRIPT_SAVES_FIRST,
        SCRIPT_SAVES_FIRST, SCRIPT_RESUMES_ITSELF, SCRIPT_STARTS_OVER,
    };
    struct world *world = xcalloc(1, sizeof(*world));
    world->rng = rng_for(seed, 0, "world");
    world->tasks = kind.repeats ? MAX_TASKS : 1 + world_pick(world, MAX_TASKS);
    bool all_fail = world_one_in(world, 20);
    world->scripts[PREPARE_TASK] = world_one_in(world, 3) ? SCRIPT_IS_FLAKY : SCRIPT_SUCCEEDS;
    for (int64_t task = 1; task <= world->tasks; task++)
        world->scripts[task] = all_fail ? SCRIPT_FAILS : mix[world_pick(world, ARRAY_LEN(mix))];
    world->bad_worker = world_one_in(world, 4) ? 1 + world_pick(world, 3) : 0;
    world->nodes = kind.in_gangs ? 1 + world_pick(world, 3) : 0;
    world->capacity = kind.in_gangs ? world->nodes + world_pick(world, 10) : INT64_MAX;
    static const enum room shortages[] = { ROOM_UNKNOWN, ROOM_LACKING, ROOM_REFUSED };
    world->shortage = shortages[seed % (int64_t)ARRAY_LEN(shortages)];
    world->steers = kind.steers;
    world->ticks_per_epoch = kind.pauses ? 6 : 1;
    world->epochs = kind.pauses ? MAX_EPOCHS - 9 * world_pick(world, 2) : 4;
    draw_scores(world, kind.pauses);
    world->fixture = draw_fixture(world, kind);
    draw_habits(world, seed);
    world->faults_end_ms =
        world->fixture->now_ms + world_pick(world, (kind.pauses ? 6 : 2) * MINUTE_MS);
    world->fault_odds = (2 + world_pick(world, 10)) * world->ticks_per_epoch;
    return world;
}

void world_free(struct world *world)
{
    for (size_t i = 0; i < world->agent_count; i++)
        agent_free(world->agents[i]);
    for (size_t i = 0; i < world->command_count; i++) {
        buf_free(&world->commands[i]->printed);
        free(world->commands[i]);
    }
    gpu_quota_free(&world->quota);
    free(world->agents);
    free(world->commands);
    free(world->folders);
    free(world->uploads);
    free(world->unsynced.items);
    buf_free(&world->history);
    store_close(world->disk);
    fixture_free(world->fixture);
    free(world);
}

bool world_has_faults(const struct world *world)
{
    return world->fixture->now_ms < world->faults_end_ms;
}

void world_log(struct world *world, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_addf(&world->history, "%" PRId64 " ", world->fixture->now_ms - DAY_MS);
    buf_vaddf(&world->history, format, args);
    buf_addc(&world->history, '\n');
    va_end(args);
}

struct agent *world_agent(const struct world *world, int64_t worker)
{
    for (size_t i = 0; i < world->agent_count; i++)
        if (world->agents[i]->worker == worker && !world->agents[i]->dead)
            return world->agents[i];
    return NULL;
}
