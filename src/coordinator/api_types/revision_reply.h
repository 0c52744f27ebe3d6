/* The reply to the "revision" call, and the provenance that a status has too. The coordinator
 * passes the provenance on as JSON, so these types are only decoded. They borrow from that JSON. */
#pragma once

#include "coordinator/api_types/json_fields.h"

struct git_state {
    const char *commit; /* NULL if the folder was not in a repository */
    bool dirty;
};

/* What made a revision. Text that is unknown is NULL. */
struct provenance_summary {
    const char *code; /* the digest of the code */
    struct git_state git;
    const char *interpreter;
    struct text_list images; /* that its pods ran, by digest */
};

struct revision_reply {
    int64_t revision;
    const char *created;
    json_t *provenance; /* NULL from a coordinator of store format 1 */
};

/* `json` may be NULL. The list of images is allocated in `arena`. */
struct provenance_summary provenance_summary_decode(const json_t *json, struct arena *arena);

struct revision_reply revision_reply_decode(const json_t *json);
