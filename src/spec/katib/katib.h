/* Translates a Katib Experiment into drover's keys. Each new node has the location of the text that
 * it came from, so later errors point into the user's own file. */
#pragma once

#include "yaml/node.h"

struct katib_input {
    const struct node *experiment;
    const char *namespace; /* where trials will run; NULL if that is not known */
    struct arena *arena;
    struct strlist *warnings;
};

/* True for any Kubernetes object, so that one of another kind gets a message that says so. */
bool katib_recognizes(const struct node *file);

/* ERR_INVALID for a bad Experiment, and for one that drover cannot run. */
MUST_CHECK int katib_translate(const struct katib_input *input, struct node **out,
                               struct error *err);

/* Warns if the run will not use the Experiment's namespace or image. `document` is the translation
 * with all other layers applied. */
void katib_warn_of_differences(const struct katib_input *input, const struct node *document,
                               bool uses_containers);
