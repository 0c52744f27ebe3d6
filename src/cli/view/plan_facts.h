/* What `plan` says of a file's rules, beyond its tasks. */
#pragma once

#include "spec/spec.h"

/* Adds the members of the plan that come from these rules. */
void plan_facts_put(const struct spec *spec, json_t *plan);

/* Adds a line for each rule that the file uses. */
void plan_facts_add(struct buf *out, const struct spec *spec);

/* Adds the lines on what is built and sent, and on what the platform's check found. */
void plan_facts_add_platform(struct buf *out, const struct spec *spec, const json_t *plan);
