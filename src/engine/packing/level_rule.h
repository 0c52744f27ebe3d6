/* Chooses the level at which GPUs are filled, from the estimated speed of each.
 *
 * The rule works in rounds, each of which holds one level until enough has been observed there. It
 * then goes to the best level, which is the lowest that no higher one clearly beats. From there it
 * probes the levels on either side: at once while more tasks keep gaining, and otherwise so rarely
 * that probes cost about a hundredth of the run. Times are the run's elapsed time. */
#pragma once

#include "engine/packing/speed_model.h"

enum probe_side {
    PROBE_DOWN,
    PROBE_UP,
    PROBE_SIDES
};

struct probe {
    int64_t began_ms; /* 0 once it is accounted for in `next_ms` */
    double loss;      /* the share of the best rate that it is charged while it lasts */
    int64_t next_ms;
};

/* A zeroed rule is at its start, with one task on a GPU. */
struct level_rule {
    int level; /* of the present round */
    int best;
    int64_t reached[LEVEL_COUNT]; /* the most tasks that were observed at each level, or 0 */
    bool was_full[LEVEL_COUNT];   /* by its utilisation, in the level's last round */

    int64_t round_began_ms;
    int64_t observations; /* in this round */

    struct probe probes[PROBE_SIDES];
    int64_t endings; /* of attempts, since the last probe upward began */
};

/* What the workers show during the present round. */
struct level_limits {
    int64_t most_tasks; /* for which there is memory, and which `parallel` allows */
    double gpu_busy;    /* from 0 to 1, or NaN */
    double cpu_busy;    /* of the cores that a worker may use, or NaN */
    bool has_steps;     /* the tasks' steps can be timed */
};

/* As many observations as any round needs. */
#define WHOLE_ROUND 1000

/* Counts observations that were made since `since_ms` on a GPU that now has `tasks`. They count
 * only if they belong to the present round. */
void level_rule_observe(struct level_rule *rule, int64_t tasks, int64_t since_ms, int64_t count);

/* Call when an attempt has ended well. */
void level_rule_on_ending(struct level_rule *rule, int64_t now_ms);

/* Begins the next round and returns true, if the present one is complete. */
bool level_rule_advance(struct level_rule *rule, struct speed_model *model,
                        const struct level_limits *limits, int64_t now_ms);

void level_rule_code(struct codec *codec, struct level_rule *rule);
