/* Assembles the page in web/ into one self-contained HTML document. */
#pragma once

#include "base/json.h"

/* With a `report` from report_data_gather(), the page shows that data and makes no requests. With
 * NULL, it queries its server. */
void page_add(struct buf *out, const json_t *report);

/* Adds the Content-Security-Policy, which allows only the page's own script and style. With
 * `is_live`, it also allows requests to the page's server. */
void page_add_policy(struct buf *out, bool is_live);
