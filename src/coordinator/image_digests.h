/* Stores the images that a revision's pods are seen to run. */
#pragma once

#include "coordinator/loaded_run.h"

/* Adds to the current revision those that the backend has seen since. */
MUST_CHECK int image_digests_record(struct loaded_run *run, struct error *err);

/* Has `next` start with the image of `current`, unless it reads the file again or names another. */
void image_digests_inherit(const struct revision *current, struct revision *next);
