/* The file of results that `finish` gets. It is never stored. */
#pragma once

#include "coordinator/loaded_run.h"
#include "wire/connection.h"

/* Appends what `drover results --json` would print now. */
MUST_CHECK int results_file_make(struct loaded_run *run, struct buf *out, struct error *err);

/* Sends that text as the one entry of FOLDER_RESULTS, without the final reply. It blocks. */
MUST_CHECK int results_file_send(const struct buf *text, struct connection *connection,
                                 struct error *err);
