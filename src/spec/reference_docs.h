/* Writes the manual's file.md and file.schema.json from the tables that parse a run's file. */
#pragma once

#include "base/buf.h"

void reference_add_markdown(struct buf *out);
void reference_add_json_schema(struct buf *out);
