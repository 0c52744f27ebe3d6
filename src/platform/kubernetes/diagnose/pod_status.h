/* Picks facts out of the evidence. Objects may be NULL, and results are borrowed. */
#pragma once

#include "platform/kubernetes/diagnose/diagnosis.h"

/* The string at a path, or "". */
const char *pod_status_text(const json_t *object, const char *path);
bool pod_status_is(const json_t *object, const char *path, const char *value);

/* Whether `text` holds any of the phrases, which are separated by bars. */
bool pod_status_mentions(const char *text, const char *phrases);

/* What lies between `before` and the first of the `stops` after it, for the caller to free. "" if
 * `before` is not there. */
NEVER_NULL char *pod_status_between(const char *text, const char *before, const char *stops);

/* With its newline, if it has one. */
const char *pod_status_last_line(const char *text);

/* What follows an error's last colon. The words before it often hold a path or a port that
 * changes from one try to the next. */
const char *pod_status_innermost(const char *error);

/* The object's condition of this type, if it has this status. */
const json_t *pod_status_condition(const json_t *object, const char *type, const char *status);

/* The status of drover's container. */
const json_t *pod_status_container(const json_t *pod);

/* The pod's node has stopped reporting, so its status is stale. */
bool pod_status_node_lost(const json_t *pod);

/* The newest event that has one of the reasons, which are separated by bars, and whose message
 * mentions one of `phrases`; "" for any message. */
const json_t *pod_status_event(const struct evidence *evidence, const char *reasons,
                               const char *phrases);

/* Long enough for an autoscaler or a provisioner to have spoken. */
bool pod_status_waited_long(const struct evidence *evidence);

/* For a "%.*s" that quotes the cluster's own words: cuts them short, and drops a full stop. */
#define QUOTED(text) pod_status_quote_len(text), (text)
int pod_status_quote_len(const char *text);

/* Adds cause and remedy as one harmless line, and yields `outlook`. */
PRINTF(3)
enum outlook pod_status_conclude(struct buf *out, enum outlook outlook, const char *format, ...);
