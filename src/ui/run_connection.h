/* A line to one run. Its questions are asked in turn, off the loop, so a run that is slow to answer
 * holds up no other. It keeps no connection for long, since that would keep a coordinator up. */
#pragma once

#include "coordinator/thread_pool.h"
#include "ui/query.h"

struct line;

/* Comes once, from the loop. If the question failed, the answer is {"error": why}. */
typedef void line_answer_fn(void *context, const json_t *answer);

/* `on` is as for site_find(), and must outlive the line. It takes `site`, which may be NULL. */
NEVER_NULL struct line *line_new(struct offload *offload, const char *name, const char *on,
                                 struct site *site);

/* False, and no answer comes, if too many questions wait already. `details` may be NULL. */
MUST_CHECK bool line_ask(struct line *line, const struct question *question, const json_t *details,
                         line_answer_fn *answer, void *context);

bool line_is_idle(const struct line *line);

/* Hangs up if nothing has been asked for a moment. */
void line_tend(struct line *line, int64_t now_ms);

/* It must be idle. */
void line_free(struct line *line);
