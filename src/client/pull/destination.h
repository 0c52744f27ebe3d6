/* Makes a folder ready for a pull, so that no two runs or attempts are mixed in it and nothing of
 * the user's is replaced unasked. */
#pragma once

#include "client/pull/fetch.h"

struct destination {
    const char *dir;
    const char *run; /* the fixed name, and the time that tells two runs of one name apart */
    const char *created;
    bool overwrite;
};

/* Makes the folder, and marks in each listed download what is there already. Other pulls into it
 * wait until `*lock` is closed. ERR_CONFLICT, with the paths and before anything has changed, if
 * files are in the way. With `overwrite` it deletes those instead, and what pulls of another run or
 * attempt left, but no other file. */
MUST_CHECK int destination_prepare(const struct destination *destination,
                                   struct downloads *downloads, int *lock, struct error *err);
