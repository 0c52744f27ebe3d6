#include "engine/packing/level_rule.h"

#include <math.h>

#include "base/macros.h"

/* A level must be this much faster than the one below, since it delays every result. */
#define MIN_GAIN 0.03

/* A gain that is nearer to MIN_GAIN than this many standard deviations is in doubt. */
#define CLEAR 1.5

/* By how many times the number of tasks may grow in one round. */
#define MAX_FIRST_GROWTH 4
#define MAX_GROWTH 2

#define MIN_OBSERVATIONS 3
#define LONGEST_ROUND 3 /* in multiples of the shortest */

/* The share of the run's work that the probes on each side may cost. A probe is taken to lose at
 * least a little of the rate while it lasts, and is charged more if it left nothing in doubt. */
#define BUDGET 0.01
#define MIN_LOSS 0.04
#define MIN_LOSS_IF_CLEAR 0.15
#define CLEAR_FACTOR 2

/* A probe lasts until a task ends. Where the GPU or the CPUs are this busy it is unlikely to gain,
 * so it waits until each slot has run enough tasks to make up for it. */
#define FULL 0.95
#define TASKS_PER_UNLIKELY_PROBE 12

void level_rule_observe(struct level_rule *rule, int64_t tasks, int64_t since_ms, int64_t count)
{
    int level = level_of(tasks);
    rule->reached[level] = MAX(rule->reached[level], tasks);

    /* Memory may keep a GPU from being filled, but it must have gone beyond the best level. */
    int lowest = rule->level > rule->best ? rule->best + 1 : 0;
    if (since_ms >= rule->round_began_ms && level <= rule->level && level >= lowest)
        rule->observations += count;
}

/* A probe downward costs nothing until a task has ended. */
void level_rule_on_ending(struct level_rule *rule, int64_t now_ms)
{
    rule->endings++;
    if (rule->level < rule->best && !rule->probes[PROBE_DOWN].began_ms)
        rule->probes[PROBE_DOWN].began_ms = now_ms;
}

static struct estimate gain_between(const struct speed_model *model, int from, int to)
{
    return speed_model_gain(model, (double)level_tasks(from), (double)level_tasks(to));
}

/* Returns how surely the better of two levels is known. */
static double sureness(const struct speed_model *model, int from, int to)
{
    struct estimate gain = gain_between(model, from, to);
    return fabs(gain.mean - MIN_GAIN * (to - from)) / sqrt(gain.variance + 1e-9);
}

static bool is_round_complete(const struct level_rule *rule, const struct speed_model *model)
{
    int64_t shortest = MAX(MIN_OBSERVATIONS, level_tasks(rule->level));
    if (rule->observations < shortest)
        return false;
    return rule->level == rule->best || rule->observations >= LONGEST_ROUND * shortest ||
           sureness(model, rule->best, rule->level) >= CLEAR;
}

/* Light tasks end first, and what they gain beside the heavy ones that stay does not last. So where
 * the GPU reads as full, only a clear gain counts. */
static bool is_faster(const struct level_rule *rule, const struct speed_model *model, int from,
                      int to)
{
    return gain_between(model, from, to).mean > MIN_GAIN * (to - from) &&
           (!rule->was_full[from] || sureness(model, from, to) >= CLEAR);
}

static int find_best(const struct level_rule *rule, const struct speed_model *model, int top)
{
    int best = 0;
    for (int level = 1; level <= top; level++)
        if ((rule->reached[level] || level < rule->best) && is_faster(rule, model, best, level))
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
    /* It skips the levels for which the readings show room. */
    double growth = isnan(limits->gpu_busy) ? 1 : 1 / fmax(limits->gpu_busy, limits->cpu_busy);
    double tasks =
        (double)level_tasks(rule->best) * fmin(growth, rule->best ? MAX_GROWTH : MAX_FIRST_GROWTH);
    int next = rule->best + 1;
    while (next < top && (double)level_tasks(next + 1) <= tasks)
        next++;
    return next;
}

/* Returns the level on a side whose probe is due, or else the best. */
static int choose_probe(const struct level_rule *rule, const struct level_limits *limits, int top,
                        int64_t now_ms)
{
    int best = rule->best;
    bool is_worth_it =
        !is_full(rule, limits) || rule->endings >= TASKS_PER_UNLIKELY_PROBE * level_tasks(best);
    int64_t down_ms = best > 0 ? rule->probes[PROBE_DOWN].next_ms : INT64_MAX;
    int64_t up_ms = best < top && is_worth_it ? rule->probes[PROBE_UP].next_ms : INT64_MAX;
    if (now_ms < MIN(down_ms, up_ms))
        return best;
    return down_ms <= up_ms ? best - 1 : best + 1;
}

/* Notes what the round that has just ended lost, against the level that it left. */
static void assess_probe(struct level_rule *rule, const struct speed_model *model, int from)
{
    struct probe *probe = &rule->probes[rule->level > from ? PROBE_UP : PROBE_DOWN];
    bool is_clear = sureness(model, from, rule->level) >= CLEAR;
    double loss = -expm1(gain_between(model, from, rule->level).mean);
    probe->loss = is_clear ? fmax(CLEAR_FACTOR * loss, MIN_LOSS_IF_CLEAR) : fmax(loss, MIN_LOSS);
    if (rule->level == rule->best && is_clear)
        *probe = (struct probe){ 0 };
}

/* A probe lasts until the GPUs are back at the best level, and a round has been completed there. */
static void account_for_probe(struct probe *probe, int64_t now_ms)
{
    if (probe->began_ms)
        *probe = (struct probe){ .next_ms = now_ms + (int64_t)((double)(now_ms - probe->began_ms) *
                                                               probe->loss / BUDGET) };
}

bool level_rule_advance(struct level_rule *rule, struct speed_model *model,
                        const struct level_limits *limits, int64_t now_ms)
{
    int top = level_of(limits->most_tasks);
    if (rule->level <= top && !is_round_complete(rule, model))
        return false;
    if (!isnan(limits->gpu_busy))
        rule->was_full[rule->level] = limits->gpu_busy >= FULL;
    int from = rule->best;
    rule->best = find_best(rule, model, top);
    if (rule->level != from)
        assess_probe(rule, model, from);
    int next = rule->level == rule->best ? climb(rule, limits, top) : rule->best;
    if (rule->level == from && next == from) {
        account_for_probe(&rule->probes[PROBE_DOWN], now_ms);
        account_for_probe(&rule->probes[PROBE_UP], now_ms);
        next = choose_probe(rule, limits, top, now_ms);
    }
    if (next != rule->best)
        speed_model_doubt(model, MIN(next, rule->best));
    if (next > rule->best) {
        rule->probes[PROBE_UP].began_ms = now_ms;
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
    for (int level = 0; level < LEVEL_COUNT; level++) {
        codec_int(codec, &rule->reached[level]);
        codec_bool(codec, &rule->was_full[level]);
    }
    codec_int(codec, &rule->round_began_ms);
    codec_int(codec, &rule->observations);
    for (size_t i = 0; i < ARRAY_LEN(rule->probes); i++) {
        codec_int(codec, &rule->probes[i].began_ms);
        codec_real(codec, &rule->probes[i].loss);
        codec_int(codec, &rule->probes[i].next_ms);
    }
    codec_int(codec, &rule->endings);
}
