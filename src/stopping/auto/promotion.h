/* Whether a trial deserves to go on from the highest rung that it has reached. */
#pragma once

#include "stopping/auto/rung_table.h"

enum merit {
    MERIT_DESERVING,
    MERIT_DOUBTFUL, /* it may yet turn out to be among the best */
    MERIT_HOPELESS,
};

/* Returns how many of the best trials at the rung go on. `is_final` says that the others are
 * stopped, and not paused. */
size_t promotion_places(const struct rung_table *table, size_t rung, const struct outlook *outlook,
                        bool is_final);

/* The trial must have reached a rung, and `places` is that rung's. */
enum merit promotion_merit(const struct rung_table *table, const struct auto_trial *trial,
                           size_t places);

/* If no trial has finished and no more will be created, returns the open one that has come
 * furthest, which must go on whatever its merit. Otherwise returns NULL. */
const struct auto_trial *promotion_last_hope(const struct rung_table *table,
                                             const struct outlook *outlook);

/* What should become of the paused trials. */
struct review {
    size_t places[AUTO_RUNGS];
    const struct auto_trial *next;     /* the best that deserves to go on, or NULL */
    const struct auto_trial *hopeless; /* one that never will, or NULL */
    bool may_resume; /* `next`; once the budget is used up, only if it is the last hope */
};

struct review promotion_review(const struct rung_table *table, const struct outlook *outlook);
