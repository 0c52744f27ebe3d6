#include "platform/kubernetes/names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/buf.h"
#include "base/number.h"

/* This leaves room for a worker's number in a Job's name, which has at most 63 characters. */
#define MAX_SLUG_LEN 28

int names_random_id(char **out, struct error *err)
{
    uint64_t random;
    if (getrandom(&random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, errno, "draw a random number");
    *out = xasprintf("%0*" PRIx64, RUN_ID_DIGITS, random);
    return 0;
}

char *names_base(const struct cluster_run *run)
{
    struct buf base = { 0 };
    buf_adds(&base, "drover-");
    for (size_t i = 0; run->name[i] && i < MAX_SLUG_LEN; i++)
        buf_addc(&base, isalnum((unsigned char)run->name[i]) ? (char)tolower(run->name[i]) : '-');
    buf_addf(&base, "-%.8s", run->id);
    return buf_steal(&base);
}

char *names_agent(const struct cluster_run *run)
{
    AUTO_FREE char *base = names_base(run);
    return xasprintf("%s-agent", base);
}

char *names_submission(const struct cluster_run *run)
{
    AUTO_FREE char *base = names_base(run);
    return xasprintf("%s-file", base);
}

char *names_bind_watcher(const struct cluster_run *run)
{
    AUTO_FREE char *base = names_base(run);
    return xasprintf("%s-bind", base);
}

char *names_worker(const struct cluster_run *run, int64_t worker)
{
    AUTO_FREE char *base = names_base(run);
    return xasprintf("%s-w%" PRId64, base, worker);
}

char *names_claim(const struct cluster_run *run, int64_t serial)
{
    AUTO_FREE char *base = names_base(run);
    return xasprintf("%s-claim%" PRId64, base, serial);
}

char *names_replicas(const struct cluster_run *run)
{
    AUTO_FREE char *base = names_base(run);
    return xasprintf("%s-serve", base);
}

char *names_user_secret(const struct cluster_run *run)
{
    return xasprintf("%s-secrets", run->name);
}

char *names_secret_key(int64_t version, const char *variable)
{
    return version ? xasprintf(SECRET_PREFIX "%" PRId64 ".%s", version, variable)
                   : xasprintf(SECRET_PREFIX "%s", variable);
}

const char *names_owner_of(const json_t *object)
{
    return json_get_text(json_at(object, "metadata.annotations"), ANNOTATION_OWNER);
}

int64_t names_secrets_version(const struct strlist *variables)
{
    const char *text = strlist_getenv(variables, SECRETS_VERSION_VARIABLE);
    int64_t version;
    return text && number_parse_int(text, &version) && version < INT32_MAX ? MAX(version, 0) : 0;
}

char *names_label(const char *run_name)
{
    size_t len = strlen(run_name);
    while (len > 0 && !isalnum((unsigned char)run_name[len - 1]))
        len--;
    return xstrndup(run_name, len);
}

char *names_selector(const struct cluster_run *run, const char *part)
{
    return part ? xasprintf(LABEL_ID "=%s," LABEL_PART "=%s", run->id, part)
                : xasprintf(LABEL_ID "=%s", run->id);
}
