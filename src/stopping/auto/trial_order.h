/* Trials in order of a score, which must not be NaN. Of two that tie, the older comes first. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct auto_trial;

struct ranked {
    double score;
    int64_t task;
    const struct auto_trial *trial;
};

/* A zeroed order is empty. */
struct trial_order {
    struct ranked *entries;
    size_t len;
};

/* Returns how many entries come before one with this score and task. */
size_t trial_order_count_before(const struct trial_order *order, double score, int64_t task);

static inline size_t trial_order_count_better(const struct trial_order *order, double score)
{
    return trial_order_count_before(order, score, INT64_MIN);
}

/* Replaces the task's entry, whose score is `old`. A score of NaN stands for no entry. */
void trial_order_move(struct trial_order *order, double old, struct ranked entry);

void trial_order_free(struct trial_order *order);
