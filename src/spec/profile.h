/* The text of a file of profiles: a map from each name to that profile's keys. Errors are
 * ERR_INVALID. */
#pragma once

#include "spec/spec.h"

struct profile_file {
    const char *label; /* its name in messages */
    const char *text;
    size_t len;
    struct strlist built_in; /* the profiles that exist even if the text lacks them */
};

/* Appends the built-in names, and then the file's other names. */
MUST_CHECK int profile_list(const struct profile_file *file, struct strlist *names,
                            struct error *err);

/* Checks one profile, and gives its text with aliases resolved and with nothing of the others. A
 * mistake in one of those is no obstacle, as long as it is clear where each starts. */
MUST_CHECK int profile_extract(const struct profile_file *file, const char *name,
                               struct capabilities capabilities, struct arena *arena,
                               struct spec_profile *out, struct error *err);

/* The keys of a profile from profile_extract(), as a new JSON object. */
MUST_CHECK int profile_to_json(struct spec_profile profile, json_t **out, struct error *err);
