/* Writes JSON values as YAML in the style of kubectl. YAML 1.1 and 1.2 read the output alike. */
#pragma once

#include "base/json.h"

/* Adds whole lines, with no control character but their newlines. */
void yaml_writer_add(struct buf *out, const json_t *value);

/* Adds each item of an array as a document of its own. */
void yaml_writer_add_documents(struct buf *out, const json_t *values);

/* Prints an array of Kubernetes objects to stdout as YAML documents, or as one List in JSON. */
void yaml_writer_print_objects(json_t *objects, bool as_json);
