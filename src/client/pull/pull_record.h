/* The record of what `pull` has put into a folder. It is kept under DROVER_HOME, so that the folder
 * holds only the run's files. It is written before the files, so a file that it lists may be
 * missing. */
#pragma once

#include "client/pull/folder_download.h"

struct pull_record {
    char *run;     /* the run's full name; NULL if there is no record */
    char *created; /* tells two runs of one name apart */
    struct downloads downloads;
};

/* Fills in a zeroed record. It stays empty if `dir` has no readable record. */
void pull_record_read(const char *dir, struct pull_record *record);

/* Replaces the record of `dir` with the downloads of both lists. It also deletes the records of
 * folders that no longer exist. */
MUST_CHECK int pull_record_write(const char *dir, const char *run, const char *created,
                                 const struct downloads lists[static 2], struct error *err);

/* If `root`/`name` was pulled from the run called `name`, as `pull` does without a DIR, adds each
 * pulled file that is still unchanged to the keys of `paths`. The paths are relative to `root`. */
void pull_record_list_default(const char *root, const char *name, json_t *paths);

void pull_record_free(struct pull_record *record);
DEFINE_AUTO_STRUCT(struct pull_record, pull_record_free)
