#include "client/steering_request.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"

/* Returns NULL if the user has no name. */
static const char *find_user(const struct run_handle *handle)
{
    const char *user = handle->user ? handle->user : getenv("USER");
    if (user && *user)
        return user;
    const struct passwd *entry = getpwuid(getuid());
    return entry ? entry->pw_name : NULL;
}

json_t *steering_request_new(const struct client *client)
{
    AUTO_FREE char *id = xasprintf("%" PRIx64 "-%x", (uint64_t)clock_wall_ms(), (unsigned)getpid());
    return json_pack("{ss so}", "change_id", id, "by", json_text(find_user(client->handle)));
}

/* Release 0.1.0 gives this error no kind of its own, so only its text tells it from others. */
int steering_request_explain_failure(const struct client *client, const char *feature,
                                     const char *remedy, struct error *err)
{
    if (err->kind != ERR_INVALID || !strstr(err->message, "knows no such call"))
        return -1;
    return error_set(err, ERR_INVALID,
                     "%s still runs the version of drover that started it, which cannot %s; %s",
                     client->name, feature, remedy);
}
