/* What `pull` has put into a folder. It is kept under DROVER_HOME, so that the folder holds nothing
 * but the run's files. It says what was meant to be written: only the folder tells what is there.
 */
#pragma once

#include "client/pull/fetch.h"

struct pull_record {
    char *run;     /* its fixed name; NULL if there is no record */
    char *created; /* tells two runs of one name apart */
    struct downloads downloads;
};

/* Leaves the zeroed record empty if `dir` has none that can be read. */
void pull_record_read(const char *dir, struct pull_record *record);

/* Replaces the record of `dir` by the two lists, and drops those of folders that are gone. */
MUST_CHECK int pull_record_write(const char *dir, const char *run, const char *created,
                                 const struct downloads lists[static 2], struct error *err);

/* Adds the path of each unchanged file that was pulled into `root`/`name` from the run of that
 * name, as `pull` does without a DIR, to the keys of `paths`. Each starts with `name`. */
void pull_record_list_default(const char *root, const char *name, json_t *paths);

void pull_record_free(struct pull_record *record);
DEFINE_AUTO_STRUCT(struct pull_record, pull_record_free)
