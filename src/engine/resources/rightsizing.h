/* Advises a smaller request where a run asked for far more than it used. */
#pragma once

#include "base/strlist.h"
#include "model/records.h"
#include "spec/spec.h"

/* Appends one sentence for each such resource, with what to ask for instead. */
void rightsizing_list(const struct spec *spec, const struct usage_totals *totals,
                      struct strlist *out);
