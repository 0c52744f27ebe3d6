/* The folder that holds every run's state, and the names of runs. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/strlist.h"

#define HOME_RUNS "runs"
#define HOME_PULLS "pulls"     /* see client/pull/pull_record.h */
#define HOME_REMOVED "removed" /* a file for each stem, with the highest number removed */

/* Gives the absolute path of an entry of that folder, which may not exist yet. The caller frees it.
 */
MUST_CHECK int home_path(const char *name, char **out, struct error *err);

/* The same for the folder of runs. */
MUST_CHECK int home_runs_dir(char **out, struct error *err);

/* Appends the names of all runs' folders. */
MUST_CHECK int home_list(struct strlist *names, struct error *err);

/* Gives the folder that a run of this stored name has or would have. The caller frees it. */
MUST_CHECK int home_run_dir(const char *name, char **dir, struct error *err);

/* True if a run could be called so. */
bool home_is_name(const char *text);

/* Splits STEM-N, and returns the stem for the caller to free. Any other name is its own stem, with
 * the number 0. */
NEVER_NULL char *home_split_number(const char *name, int64_t *number);

/* The name that a run gets after `title`, before any suffix. The caller frees it. */
NEVER_NULL char *home_slug(const char *title);

struct claim {
    char *name;
    char *dir;
};

/* Makes the folder for a new run. ERR_CONFLICT if it exists. */
MUST_CHECK int home_claim(const char *name, struct claim *claim, struct error *err);

void claim_free(struct claim *claim);
DEFINE_AUTO_STRUCT(struct claim, claim_free)

/* Removes a run's folder, once no coordinator holds it. The name is free at once. */
MUST_CHECK int home_remove(const char *dir, struct error *err);

/* Notes that a user has removed the run STEM-N, so that no later run is given that number. */
void home_note_removed(const char *name);

/* The highest number noted for `stem`, or 0. */
int64_t home_highest_removed(const char *stem);
