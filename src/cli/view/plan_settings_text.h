/* The sentences in which `drover plan` describes a run's settings. */
#pragma once

#include "spec/spec.h"

/* Adds a line for each feature that the file uses, such as autoscaling or early stopping. */
void plan_settings_text_add(struct buf *out, const struct spec *spec);

/* Adds lines about what is built and sent, and about what the platform's check found. */
void plan_settings_text_add_platform(struct buf *out, const struct spec *spec, const json_t *plan);
