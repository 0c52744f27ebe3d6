/* drover's home folder (DROVER_HOME), which has a folder for each run, and the rules for run names.
 */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/strlist.h"

#define HOME_RUNS "runs"
#define HOME_PULLS "pulls"       /* see client/pull/pull_record.h */
#define HOME_RERUNS "reruns"     /* see client/rerun/rerun_folder.h */
#define HOME_RENDERED "rendered" /* see client/submit/project_facts.h */
#define HOME_REMOVED "removed"   /* a file for each stem, with the highest number removed */

/* Gives the absolute path of an entry of the home folder, which may not exist yet. The caller frees
 * it.
 */
MUST_CHECK int home_path(const char *name, char **out, struct error *err);

/* Gives home_path() of HOME_RUNS. */
MUST_CHECK int home_runs_dir(char **out, struct error *err);

/* Appends the names of all runs' folders. */
MUST_CHECK int home_list(struct strlist *names, struct error *err);

/* Gives the folder that a run of this stored name has or would have. The caller frees it. */
MUST_CHECK int home_run_dir(const char *name, char **dir, struct error *err);

/* True if the text is a valid name for a run. */
bool home_is_name(const char *text);

/* Splits STEM-N, and returns the stem for the caller to free. A name without a number is its own
 * stem, with the number 0. */
NEVER_NULL char *home_split_number(const char *name, int64_t *number);

/* Makes a valid name from any text, with room for a number after it. The caller frees it. */
NEVER_NULL char *home_slug(const char *title);

/* The name and the folder of a new run. */
struct reserved_run {
    char *name;
    char *dir;
};

/* Makes the folder for a new run. ERR_CONFLICT if it exists, and ERR_INVALID for a bad name. */
MUST_CHECK int home_reserve(const char *name, struct reserved_run *reserved, struct error *err);

void reserved_run_free(struct reserved_run *reserved);
DEFINE_AUTO_STRUCT(struct reserved_run, reserved_run_free)

/* Waits until no coordinator has the run locked, and removes its folder. The folder is renamed
 * first, so the name is free even if the removal is interrupted. */
MUST_CHECK int home_remove(const char *dir, struct error *err);

/* Records that a user has removed the run STEM-N, so that no later run is given that number. */
void home_note_removed(const char *name);

/* The highest number recorded for `stem`, or 0. */
int64_t home_highest_removed(const char *stem);
