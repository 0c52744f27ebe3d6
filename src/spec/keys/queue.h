/* The keys that make a run a queue. Errors are ERR_INVALID. */
#pragma once

#include "spec/value_type.h"

extern const struct value_type type_item_list;  /* struct strlist */
extern const struct value_type type_items_path; /* struct template * */
extern const struct value_type type_redis_url;  /* struct spec_redis */
extern const struct value_type type_redis_key;  /* const char * */

/* Checks `items` and `chain` against each other and the rest. Call it after command_resolve(). */
MUST_CHECK int queue_resolve(struct spec *spec, struct error *err);
