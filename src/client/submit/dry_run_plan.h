/* Works out what a run would do, without starting it. */
#pragma once

#include "client/submit/item_count.h"
#include "stopping/rungs.h"

struct plan {
    json_t *json; /* what `drover plan --json` prints */
    struct item_count items;
};

/* Makes every check that starting the run would, and lists its first `shown` tasks. `title` stands
 * for the run's name in their commands. It adds to the spec's warnings. `plan` starts zeroed, and
 * the caller frees it whether or not this succeeds. */
MUST_CHECK int plan_make(struct run_request *run_request, const char *title, int64_t shown,
                         struct plan *plan, struct error *err);

/* Returns the rungs that a plan lists: all of them, or the first few if they have no end. */
struct rungs plan_rungs(const struct spec_stopping *stopping);

void plan_free(struct plan *plan);
DEFINE_AUTO_STRUCT(struct plan, plan_free)
