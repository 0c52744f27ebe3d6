/* Prepares a folder for a pull, so that files of different runs or attempts are never mixed in it,
 * and none of the user's files is replaced without --overwrite. */
#pragma once

#include "client/pull/folder_download.h"

struct destination {
    const char *dir;
    const char *run;     /* the run's full name */
    const char *created; /* tells two runs of the same name apart */
    bool overwrite;
};

/* Creates and locks the folder, and marks in each download what is there already. The downloads
 * must have their listings. Other pulls into the folder wait until the caller closes `*lock`.
 *
 * If files are in the way, it changes nothing and fails with an ERR_CONFLICT that names them. With
 * `overwrite` it deletes them instead, along with what pulls of another run or attempt left, but no
 * other file. */
MUST_CHECK int destination_prepare(const struct destination *destination,
                                   struct downloads *downloads, int *lock, struct error *err);
