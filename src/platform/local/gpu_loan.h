/* GPUs for a task that runs on this machine outside of any run. */
#pragma once

#include "spec/spec.h"

/* See `lend_gpus` in struct platform. */
MUST_CHECK int local_lend_gpus(const struct spec *spec, struct strlist *environment,
                               struct strlist *notes, struct error *err);
