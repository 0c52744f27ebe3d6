/* Lists and sends an attempt's output: its output folder, and what it wrote to its private
 * directory. */
#pragma once

#include "agent/runner/attempt_file_state.h"
#include "wire/connection.h"

/* A zeroed list is empty. */
struct output_list {
    struct tree tree; /* the entries as uploaded; each folder comes right before its contents */
    struct strlist sources; /* each entry's full path on this worker */
    struct strlist commits; /* each entry's path in a commit */
    /* a save was interrupted, so a file that is shorter than in the last commit is taken from
     * there */
    bool has_partial_save;
};

/* Fills the empty `list`. Anything that cannot be kept as it is gets a warning in the attempt's
 * log. */
MUST_CHECK int outputs_list(const struct attempt_files *files, struct output_list *list,
                            struct error *err);

/* Sends the list. A file that is unchanged since the commit `base` is sent without its data. If
 * `to_cut` is given, files that were appended to are sent without the lines of earlier attempts.
 * Both may be NULL. */
MUST_CHECK int outputs_send(const struct output_list *list, const struct tree *base,
                            const struct attempt_files *to_cut, struct connection *connection,
                            struct error *err);

void output_list_free(struct output_list *list);
DEFINE_AUTO_STRUCT(struct output_list, output_list_free)
