/* Which trials are on the Pareto front, and which miss `require`. Like the trial table it follows
 * from the spec and the tasks, so a new coordinator fills it again and nothing of it is stored. */
#pragma once

#include "search/pareto_front.h"

struct leaderboard;

/* Returns NULL unless standing_needs_measures(). The spec must outlive every use but freeing. */
struct leaderboard *leaderboard_new(const struct spec *spec);

void leaderboard_free(struct leaderboard *leaderboard);
DEFINE_AUTO(struct leaderboard, leaderboard_free)

/* Call whenever a trial's result changes. `trial` is its number, from 1, and `task` is the task
 * that stands for it. `measures` is JSON text, or NULL while it has no result. */
void leaderboard_tell(struct leaderboard *leaderboard, int64_t trial, int64_t task,
                      const char *measures);

/* The front is of the trials that meet `require`, in order of the first objective from the best. It
 * is empty for a run with one objective. */
size_t leaderboard_count_front(struct leaderboard *leaderboard);
bool leaderboard_is_on_front(struct leaderboard *leaderboard, int64_t trial);

struct front_member {
    int64_t task;
    double values[SPEC_MAX_OBJECTIVES];
};

struct front_member leaderboard_front_member(struct leaderboard *leaderboard, size_t index);

struct misses {
    int64_t count;   /* of the trials whose values miss `require` */
    int64_t nearest; /* the task of the one that came nearest to meeting it, or 0 */
};

struct misses leaderboard_count_misses(const struct leaderboard *leaderboard);
