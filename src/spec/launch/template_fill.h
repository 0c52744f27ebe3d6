/* Fills in the placeholders of templates. A function fails with
 * ERR_INVALID if a parameter or variable has no value, or if the results exceed LAUNCH_MAX_BYTES in
 * all. */
#pragma once

#include "spec/launch/template.h"

struct filler {
    struct fill_source from;
    bool omits_envvars;         /* ${envvar:X} stays as it is, and needs no value */
    bool for_glob;              /* values are escaped, so that they match only themselves */
    size_t bytes;               /* made so far */
    struct strlist *null_flags; /* if not NULL, collects each flag whose value is None */
};

/* Adds one template's text. */
MUST_CHECK int template_fill_text(struct filler *filler, const struct template *template,
                                  struct buf *out, struct error *err);

/* Appends the words of a command. It leaves out those that pass an inactive parameter, and those
 * that pass None with one of the context's `omitted_flags`. */
MUST_CHECK int template_fill_words(struct filler *filler, const struct template *list,
                                   struct strlist *out, struct error *err);

/* Appends NAME=VALUE for each entry of the file's `env` that applies. */
MUST_CHECK int template_fill_env(struct filler *filler, struct strlist *out, struct error *err);

/* Appends NAME=VALUE for a row of placeholder_variables, if it has a value. */
void template_fill_variable(const struct filler *filler, const struct placeholder *variable,
                            struct strlist *out);

/* Appends DROVER_PARAM_<NAME>=VALUE for each parameter, and for each member of a map. */
void template_fill_param_variables(const struct filler *filler, struct strlist *out);
