/* Converts stored records into the parts that several replies share. Whatever a result points to is
 * kept in `memory`. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Returns a task's first item and its number of items, without its parameters. */
struct task_inputs api_records_first_item(struct field_storage *memory,
                                          const struct task_record *task);

/* Parses stored JSON. Returns NULL for NULL. */
json_t *api_records_parse_json(struct field_storage *memory, const char *text);

const char *api_records_time(struct field_storage *memory, int64_t wall_ms);

/* Appends a copy of the text to the status's `usage.advice`. */
void api_records_add_advice(struct run_status *status, const char *text);

struct autoscale_decision api_records_decision(struct field_storage *memory,
                                               const struct event_record *event);
