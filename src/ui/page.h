/* The page in web/, as one HTML document that needs nothing else. */
#pragma once

#include "base/json.h"

/* With a `report` in it, the page shows that and asks nobody. With NULL it asks its server. */
void page_add(struct buf *out, const json_t *report);

/* Adds the Content-Security-Policy, under which only the page's own script and style count. */
void page_add_policy(struct buf *out, bool is_live);
