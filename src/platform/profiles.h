/* Finds and reads the user's file of profiles. */
#pragma once

#include "spec/spec.h"

/* Appends the names of all profiles, including invalid ones. */
MUST_CHECK int profiles_list(struct strlist *names, struct error *err);

/* Gives the profile that --on names; NULL means "local". Each platform's built-in profile exists
 * even if the file lacks it. ERR_INVALID for an invalid profile, with the place of the mistake, and
 * for an unknown one, with a suggestion. */
MUST_CHECK int profiles_find(const char *name, struct arena *arena, struct spec_profile *out,
                             struct error *err);

/* Finds a profile, and parses it into a spec without a file. */
MUST_CHECK int profiles_load(const char *name, struct spec **out, struct error *err);
