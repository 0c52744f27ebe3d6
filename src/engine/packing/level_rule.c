#include "engine/packing/level_rule.h"

#include <math.h>

#include "base/macros.h"

/* A level must be this much faster than the one below, since it delays every result. */
#define MIN_GAIN 0.04

/* In standard deviations from MIN_GAIN. A gain nearer than CLEAR is in doubt, and one beyond
 * CERTAIN is not worth the loss that checking it would bring. */
#define CLEAR 1.5
#define CERTAIN 3.0

#define MIN_OBSERVATIONS 3
#define LONGEST_ROUND 3 /* in multiples of the shortest */

/* The share of the run's work that probes may cost. A probe is taken to lose at least this much of
 * the rate while it lasts, and more if its result is not in doubt. */
#define PROBE_BUDGET 0.01
#define MIN_LOSS 0.015
#define MIN_LOSS_IF_CLEAR 0.15

/* A probe lasts until a task ends. Where the GPU or the CPUs are this busy it is unlikely to gain,
 * so it waits until each slot has run enough tasks to make up for it. */
#define FULL 0.95
#define TASKS_PER_UNLIKELY_PROBE 12

void level_rule_observe(struct level_rule *rule, int64_t tasks, int64_t since_ms, int64_t count)
{
    int level = level_of(tasks);
    rule->reached[level] = MAX(rule->reached[level], tasks);

    /* Memory may keep a GPU from being filled, but it must have gone beyond the best level. */
    int lowest = rule->level > rule->best ? rule->best + 1 : rule->level - 1;
    if (since_ms >= rule->round_began_ms && level <= rule->level && level >= lowest)
        rule->observations += count;
}

static struct estimate gain_between(const struct speed_model *model, int from, int to)
{
    return speed_model_gain(model, (double)level_tasks(from), (double)level_tasks(to));
}

/* Returns how surely the level above `level` is on one side of MIN_GAIN. */
static double sureness(const struct speed_model *model, int level)
{
    struct estimate gain = gain_between(model, level, level + 1);
    return fabs(gain.mean - MIN_GAIN) / sqrt(gain.variance + 1e-9);
}

static bool is_round_complete(const struct level_rule *rule, const struct speed_model *model)
{
    int64_t shortest = MAX(MIN_OBSERVATIONS, level_tasks(rule->level));
    if (rule->observations < shortest)
        return false;
    return rule->level == rule->best || rule->observations >= LONGEST_ROUND * shortest ||
           sureness(model, MIN(rule->level, rule->best)) >= CLEAR;
}

static int find_best(const struct level_rule *rule, const struct speed_model *model, int top)
{
    int best = 0;
    for (int level = 1; level <= top; level++)
        if ((rule->reached[level] || level < rule->best) &&
            gain_between(model, best, level).mean > MIN_GAIN * (level - best))
            best = level;
    return best;
}

/* With several tasks a GPU's utilisation reads too high, so their steps are trusted before it. */
static bool is_full(const struct level_rule *rule, const struct level_limits *limits)
{
    return limits->cpu_busy >= FULL ||
           (limits->gpu_busy >= FULL && (rule->best == 0 || !limits->has_steps));
}

/* Returns the level to go on to while more tasks keep gaining, or the best if there is none. */
static int climb(const struct level_rule *rule, const struct level_limits *limits, int top)
{
    if (rule->best == top || is_full(rule, limits))
        return rule->best;
    for (int level = rule->best + 1; level < LEVEL_COUNT; level++)
        if (rule->reached[level])
            return rule->best;
    bool has_room_for_twice = limits->gpu_busy <= FULL / 2 && !(limits->cpu_busy > FULL / 2);
    int doubled = level_of(2 * level_tasks(rule->best));
    return has_room_for_twice ? MIN(doubled, top) : rule->best + 1;
}

/* Returns the level on the side where the gain is less sure, or the best if no probe is due. */
static int choose_probe(const struct level_rule *rule, const struct speed_model *model,
                        const struct level_limits *limits, int top, int64_t now_ms)
{
    int best = rule->best;
    if (now_ms < rule->next_probe_ms)
        return best;
    bool may_rise = best < top && (!is_full(rule, limits) ||
                                   rule->endings >= TASKS_PER_UNLIKELY_PROBE * level_tasks(best));
    double below = best > 0 ? sureness(model, best - 1) : INFINITY;
    double above = may_rise ? sureness(model, best) : INFINITY;
    if (below < fmin(above, CERTAIN))
        return best - 1;
    return may_rise ? best + 1 : best;
}

static void assess_probe(struct level_rule *rule, const struct speed_model *model, int top)
{
    bool is_clear = (rule->best == 0 || sureness(model, rule->best - 1) >= CLEAR) &&
                    (rule->best == top || sureness(model, rule->best) >= CLEAR);
    double loss = -expm1(gain_between(model, rule->best, rule->level).mean);
    rule->probe_loss = fmax(loss, is_clear ? MIN_LOSS_IF_CLEAR : MIN_LOSS);
}

/* A probe has ended only once the GPUs are back at the best level, which takes a task's ending. */
static void account_for_probe(struct level_rule *rule, int64_t now_ms)
{
    if (!rule->probe_began_ms)
        return;
    double lost_ms = (double)(now_ms - rule->probe_began_ms) * rule->probe_loss;
    rule->next_probe_ms = now_ms + (int64_t)(lost_ms / PROBE_BUDGET);
    rule->probe_began_ms = 0;
}

bool level_rule_advance(struct level_rule *rule, struct speed_model *model,
                        const struct level_limits *limits, int64_t now_ms)
{
    int top = level_of(limits->most_tasks);
    if (rule->level <= top && !is_round_complete(rule, model))
        return false;
    bool was_probe = rule->level != rule->best;
    rule->best = find_best(rule, model, top);
    if (was_probe)
        assess_probe(rule, model, top);

    int next = rule->level == rule->best ? climb(rule, limits, top) : rule->best;
    if (!was_probe && rule->level == rule->best && next == rule->best) {
        account_for_probe(rule, now_ms);
        next = choose_probe(rule, model, limits, top, now_ms);
    }
    if (next != rule->best) {
        speed_model_doubt(model, MIN(next, rule->best));
        rule->probe_began_ms = now_ms;
        rule->endings = 0;
    }
    rule->level = next;
    rule->round_began_ms = now_ms;
    rule->observations = 0;
    return true;
}

void level_rule_code(struct codec *codec, struct level_rule *rule)
{
    rule->level = codec_choice(codec, rule->level, LEVEL_COUNT);
    rule->best = codec_choice(codec, rule->best, LEVEL_COUNT);
    for (int level = 0; level < LEVEL_COUNT; level++)
        codec_int(codec, &rule->reached[level]);
    codec_int(codec, &rule->round_began_ms);
    codec_int(codec, &rule->observations);
    codec_int(codec, &rule->probe_began_ms);
    codec_real(codec, &rule->probe_loss);
    codec_int(codec, &rule->next_probe_ms);
    codec_int(codec, &rule->endings);
}
