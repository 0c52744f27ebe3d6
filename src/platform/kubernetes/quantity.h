/* Parses and formats Kubernetes resource quantities. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* The quantity that starts `text`, in cores, bytes or devices. NaN if there is none. */
double quantity_parse(const char *text);

/* Each returns an exact quantity, such as 1536Mi or 500m, which the caller frees. */
NEVER_NULL char *quantity_from_bytes(int64_t bytes);
NEVER_NULL char *quantity_from_millicpus(int64_t millicpus);
