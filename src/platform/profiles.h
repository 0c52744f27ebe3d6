/* The user's file of profiles. */
#pragma once

#include "spec/spec.h"

/* Appends every profile's name, even a bad one's. */
MUST_CHECK int profiles_list(struct strlist *names, struct error *err);

/* Gives the profile that --on names; NULL means "local". Each platform's built-in profile exists
 * even if the file lacks it. ERR_INVALID, with its place or a guess, for a bad or unknown one. */
MUST_CHECK int profiles_find(const char *name, struct arena *arena, struct spec_profile *out,
                             struct error *err);

/* The spec of that profile alone, for a command that has no file. */
MUST_CHECK int profiles_load(const char *name, struct spec **out, struct error *err);
