/* Parses a file of profiles, which maps each name to that profile's keys. Errors are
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

/* Checks one profile, and gives its own text with aliases resolved, allocated in `arena`. A mistake
 * in another profile is ignored, as long as it is clear where each profile starts. */
MUST_CHECK int profile_extract(const struct profile_file *file, const char *name,
                               struct capabilities capabilities, struct arena *arena,
                               struct spec_profile *out, struct error *err);

/* Gives the keys of a profile from profile_extract() as a new JSON object. */
MUST_CHECK int profile_to_json(struct spec_profile profile, json_t **out, struct error *err);
