/* The keys that make a run a queue. Errors are ERR_INVALID. */
#pragma once

#include "spec/value_type.h"

extern const struct form form_item_list;  /* struct strlist */
extern const struct form form_items_path; /* struct template * */
extern const struct form form_redis_url;  /* struct spec_redis */
extern const struct form form_redis_key;  /* const char * */

/* Checks `items` and `chain` against each other and the rest. The command must be settled. */
MUST_CHECK int queue_settle(struct spec *spec, struct error *err);
