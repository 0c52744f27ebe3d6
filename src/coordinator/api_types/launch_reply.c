#include "coordinator/api_types/launch_reply.h"

/* clang-format off */
#define FIELD_OWNER struct launch_reply
FIELD_TABLE(launch_reply,
    FIELD_TEXT(run),
    FIELD_TEXT(run_id),
    FIELD_INT(created_ms),
    FIELD_INT(revision),
    FIELD_INT(attempts),
    FIELD_INT(started_ms),
    FIELD_INT(ended_ms),
    FIELD_TEXT(params),
    FIELD_TEXT(spellings),
    FIELD_TEXT(items),
    FIELD_TEXT(omitted_flags),
    FIELD_TEXT(threads),
    FIELD_INT(prepared),
    FIELD_INT(prepared_revision),
    FIELD_INT(checkpoint),
    FIELD_INT(checkpoint_task),
    FIELD_BOOL(checkpoint_is_gone));
#undef FIELD_OWNER
/* clang-format on */
