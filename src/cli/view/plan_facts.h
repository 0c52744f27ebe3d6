/* The sentences in which `drover plan` describes a run's settings. */
#pragma once

#include "spec/spec.h"

/* Adds a line for each rule that the file uses. */
void plan_facts_add(struct buf *out, const struct spec *spec);

/* Adds the lines on what is built and sent, and on what the platform's check found. */
void plan_facts_add_platform(struct buf *out, const struct spec *spec, const json_t *plan);
