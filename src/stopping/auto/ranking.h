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

/* A zeroed ranking is empty. */
struct ranking {
    struct ranked *entries;
    size_t len;
};

/* Returns how many entries come before one with this score and task. */
size_t ranking_count_before(const struct ranking *ranking, double score, int64_t task);

static inline size_t ranking_count_better(const struct ranking *ranking, double score)
{
    return ranking_count_before(ranking, score, INT64_MIN);
}

/* Replaces the task's entry, whose score is `old`. A score of NaN stands for no entry. */
void ranking_move(struct ranking *ranking, double old, struct ranked entry);

void ranking_free(struct ranking *ranking);
