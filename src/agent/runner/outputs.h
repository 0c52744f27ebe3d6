/* Lists and sends an attempt's output: its output folder, and what it wrote to its private working
 * folder. */
#pragma once

#include "agent/runner/artifact_client.h"
#include "wire/connection.h"

/* A zeroed list is empty. */
struct output_list {
    struct tree tree;       /* as it is delivered: each folder comes right before its contents */
    struct strlist sources; /* for each entry, its full path here */
    struct strlist commits; /* and its path in a commit */
    bool is_torn; /* a file that is shorter than in the last commit is delivered as it is there */
};

/* What cannot be kept as it is, is said in the attempt's log. */
MUST_CHECK int outputs_list(const struct artifact_client *files, struct output_list *list,
                            struct error *err);

/* Files that `base`, a commit, has unchanged go without their data. Those of `to_cut` that were
 * appended to go without the earlier attempts' lines. Either may be NULL. */
MUST_CHECK int outputs_send(const struct output_list *list, const struct tree *base,
                            const struct artifact_client *to_cut, struct connection *connection,
                            struct error *err);

void output_list_free(struct output_list *list);
DEFINE_AUTO_STRUCT(struct output_list, output_list_free)
