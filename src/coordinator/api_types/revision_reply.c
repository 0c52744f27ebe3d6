#include "coordinator/api_types/revision_reply.h"

/* clang-format off */
#define FIELD_OWNER struct git_state
static FIELD_TABLE(git_state,
    FIELD_TEXT(commit),
    FIELD_BOOL(dirty));
#undef FIELD_OWNER

#define FIELD_OWNER struct provenance_summary
static FIELD_TABLE(provenance_summary,
    FIELD_TEXT(code),
    FIELD_OBJECT(git, git_state),
    FIELD_TEXT(interpreter),
    FIELD_TEXTS(images));
#undef FIELD_OWNER

#define FIELD_OWNER struct revision_reply
static FIELD_TABLE(revision_reply,
    FIELD_INT(revision),
    FIELD_TEXT(created),
    FIELD_JSON(provenance));
#undef FIELD_OWNER
/* clang-format on */

struct provenance_summary provenance_summary_decode(const json_t *json, struct arena *arena)
{
    struct provenance_summary provenance;
    json_fields_decode(&provenance_summary_fields, json, arena, &provenance);
    return provenance;
}

struct revision_reply revision_reply_decode(const json_t *json)
{
    struct revision_reply reply;
    json_fields_decode(&revision_reply_fields, json, NULL, &reply);
    return reply;
}
